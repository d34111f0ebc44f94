import { asText } from '../../basics/json.js';
import type { Fact, FactOf } from '../../format/facts.js';
import * as notices from '../notices.js';
import type { CallRecord } from './record.js';

/** A call as it stands when the model has just made it. */
export const UNJUDGED = {
  status: 'pending',
  judgedAt: 0,
  approvals: [],
  ...{ clearings: 0, lockings: 0, lapses: 0 },
  ...{ claims: [], receipts: [], locks: [], lockReceipts: [] },
  result: null,
  withheld: false,
} as const;

/** A fact that changes its call, and no transcript. */
export type CallFact = Exclude<Extract<Fact, { call: number }>, FactOf<'delegated' | 'handedBack'>>;

/** What one fact changes about its call. */
export function changeOf(call: CallRecord, fact: CallFact): Partial<CallRecord> {
  switch (fact.type) {
    case 'refused':
      if (call.tried) return { status: 'unknown', error: notices.RETRY_REFUSED };
      return {
        status: fact.status,
        toolMessage: fact.answer,
        ...(fact.args !== undefined && { args: fact.args, masked: fact.masked }),
      };
    case 'asked':
      return { ...judged(call, fact), status: 'waiting', question: fact.question, askedAt: call.askedAt ?? fact.at };
    case 'answered':
      return answered(call, fact);
    case 'deferred':
      return { toolMessage: fact.answer };
    case 'locking':
      return { ...judged(call, fact), locks: fact.locks, lockReceipts: [], lockings: call.lockings + 1 };
    case 'locked':
      return { lockReceipts: [...call.lockReceipts, fact.receipt] };
    case 'unlocked':
      return { locks: [], lockReceipts: [] };
    case 'cleared': {
      const { plan, claims = [] } = fact;
      return {
        status: 'cleared',
        plan,
        claims,
        clearings: call.clearings + (call.tried ? 0 : 1),
        ...judged(call, fact),
      };
    }
    case 'reserved':
      return { receipts: [...call.receipts, fact.receipt] };
    case 'released':
    case 'confirmed':
      return { holds: fact.type };
    case 'lapsed': {
      const tried = call.tried ?? (fact.tried && { claims: call.claims });
      return { status: 'lapsed', lapses: call.lapses + (fact.paused ? 0 : 1), paused: fact.paused, tried };
    }
    case 'resumed':
      return { status: 'pending', claims: [], receipts: [], holds: undefined };
    case 'returned':
    case 'reconciled':
      return { status: 'done', result: fact.result };
    case 'threw':
      return {
        ...(call.tried ? { status: 'unknown' } : { status: fact.status, result: fact.message }),
        error: fact.error,
      };
    case 'reported':
      return { reported: true };
    case 'resolved':
      return { status: 'failed', result: notices.NOT_HAPPENED };
    case 'concluded':
      return { status: 'done', args: fact.object, masked: undefined, toolMessage: fact.answer };
    case 'settled': {
      const result = fact.withheld ? null : (fact.replaced ?? call).result;
      return { result, withheld: fact.withheld ?? false, toolMessage: fact.answer ?? asText(result) };
    }
  }
}

const judged = (
  call: CallRecord,
  { args, masked, at, pinned = call.pinned }: FactOf<'asked' | 'locking' | 'cleared'>,
) => ({
  args,
  masked,
  judgedAt: at,
  pinned,
});

function answered(call: CallRecord, { answer, postscript, known, firm }: FactOf<'answered'>): Partial<CallRecord> {
  const { question } = call;
  if (!question) return {};
  const edit = answer.outcome === 'approved' ? answer.args : undefined;
  const approval = { question, answer, args: edit ?? call.args, timeoutMs: question.deadline - call.judgedAt };
  return {
    status: 'pending',
    approvals: [...call.approvals, approval],
    ...(edit !== undefined && { proposed: edit, pinned: undefined, written: call.written ?? call.proposed }),
    known,
    firm,
    ...(postscript && { postscript }),
  };
}

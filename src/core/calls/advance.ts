// How a call goes from phase to phase. Each phase is built from the base, so that nothing is carried over unnamed.

import type { Json } from '../../basics/json.js';
import { asText } from '../../basics/json.js';
import type { Fact, FactOf, Receipt, Terms } from '../../format/facts.js';
import * as notices from '../notices.js';
import type { CallBase, CallIn, CallRecord, Taken } from './call.js';
import { expectIn, NOTHING } from './call.js';

export type CallFact = Extract<Fact, { call: number }>;

const baseOf = (call: CallRecord): CallBase => {
  const { position, turn, id, publicId, tool, kind, args, masked, known, postscript } = call;
  const { plan, approvedBy, clearings, lockings } = call;
  return {
    position,
    turn,
    id,
    publicId,
    tool,
    kind,
    args,
    masked,
    known,
    postscript,
    plan,
    approvedBy,
    clearings,
    lockings,
  };
};

// Node 20 takes twenty times as long over `{ ...base, phase }` as over `{ phase, ...base }`: an object that begins
// as a copy gets a new layout for each field that is added. So a new field stands first here.

/** A call as the model has just made it. */
export function newCall(
  made: Pick<CallBase, 'position' | 'turn' | 'id' | 'publicId' | 'tool' | 'kind' | 'args'>,
  malformed?: string,
): CallIn<'judging'> {
  const { args } = made;
  const trial = { written: args, proposed: args, pinned: undefined, malformed, judgedAt: 0, approvals: [], lapses: 0 };
  return { phase: 'judging', ...made, known: args, clearings: 0, lockings: 0, trial, locks: NOTHING };
}

export const dispatched = (call: CallRecord): CallRecord => ({ ...expectIn(call, 'cleared'), phase: 'running' });

/** The call after a fact about it. Throws for a fact that cannot happen in the call's phase. */
export function advance(call: CallRecord, fact: CallFact): CallRecord {
  const base = baseOf(call);
  switch (fact.type) {
    case 'asked': {
      const { trial, ...judged } = judgedBy(expectIn(call, 'judging'), fact);
      return {
        phase: 'waiting',
        ...judged,
        trial: { ...trial, askedAt: trial.askedAt ?? fact.at },
        question: fact.question,
      };
    }
    case 'answered':
      return answered(expectIn(call, 'waiting'), fact);
    case 'endorsed':
      return endorsedBy(expectIn(call, 'waiting'), fact.by);
    case 'postponed': {
      const judging = expectIn(call, 'judging');
      return { ...judging, trial: { ...judging.trial, stage: 'postponed' } };
    }
    case 'locking': {
      const judging = expectIn(call, 'judging');
      const locks = { claims: fact.locks, receipts: [] };
      return { ...judging, ...judgedBy(judging, fact), lockings: call.lockings + 1, locks };
    }
    case 'locked': {
      const judging = expectIn(call, 'judging');
      return { ...judging, locks: withReceipt(judging.locks, fact.receipt) };
    }
    case 'cleared': {
      const judging = expectIn(call, 'judging');
      const { locks, earlier } = judging;
      // A retry renews the holds of the attempt before it.
      const clearings = call.clearings + (earlier ? 0 : 1);
      const holds = { claims: fact.claims ?? [], receipts: [] };
      // Before format 3 the fact did not say, and one person's approval was enough.
      const last = judging.trial.approvals.at(-1)?.answer;
      const approvedBy = fact.approvedBy ?? (last?.outcome === 'approved' ? [last.by] : undefined);
      return {
        phase: 'cleared',
        ...judgedBy(judging, fact),
        plan: fact.plan,
        approvedBy,
        clearings,
        holds,
        locks,
        earlier,
      };
    }
    case 'reserved': {
      const cleared = expectIn(call, 'cleared');
      return { ...cleared, holds: withReceipt(cleared.holds, fact.receipt) };
    }
    case 'lapsed':
      return lapsed(expectIn(call, 'judging', 'cleared', 'running'), fact);
    case 'resumed': {
      const held = expectIn(call, 'lapsed', 'suspended');
      const kept = held.phase === 'suspended' ? { locks: held.locks, earlier: held.earlier } : { locks: NOTHING };
      return { phase: 'judging', ...base, trial: held.trial, ...kept };
    }
    case 'returned': {
      const running = expectIn(call, 'running');
      const { trial, holds, locks } = running;
      const { laterMs } = fact;
      return laterMs
        ? { phase: 'accepted', ...base, trial, holds, locks, laterMs }
        : returned(running, 'done', fact.result);
    }
    case 'promised':
      return promised(expectIn(call, 'accepted'), fact.deadline);
    case 'completed': {
      const open = expectIn(call, 'promised', 'lost', 'reported', 'unknown');
      const late = { ...open, trial: { ...open.trial, stage: 'promised' } } as const;
      const { outcome } = fact;
      return 'error' in outcome ? returned(late, 'failed', outcome.error) : returned(late, 'done', outcome.result);
    }
    case 'overdue':
      return lost(expectIn(call, 'promised'), fact.error);
    case 'threw': {
      const running = expectIn(call, 'running');
      return running.earlier || fact.status === 'unknown'
        ? lost(running, fact.error)
        : returned(running, 'failed', fact.message);
    }
    case 'reconciled':
      return returned(expectIn(call, 'lost'), 'done', fact.result);
    case 'reported':
      return { ...expectIn(call, 'lost'), phase: 'reported' };
    case 'resolved': {
      const open = expectIn(call, 'lost', 'reported', 'unknown');
      if (open.phase !== 'unknown') return returned(open, 'failed', notices.NOT_HAPPENED);
      const found = fact.happened ? over(base, 'done', '') : over(base, 'failed', '', notices.NOT_HAPPENED);
      return { ...found, told: open.told, withheld: open.withheld };
    }
    case 'settled':
      // Format 1 put no unknown write on record.
      return settled(expectIn(call, 'returned', 'reported', 'lost'), fact);
    case 'refused': {
      const open = expectIn(call, 'judging', 'waiting', 'cleared', 'lapsed', 'suspended');
      if ('earlier' in open && open.earlier) return lost(open, notices.RETRY_REFUSED);
      return over(
        fact.args === undefined ? base : { ...base, args: fact.args, masked: fact.masked },
        fact.status,
        fact.answer,
      );
    }
    case 'concluded':
      return over({ ...baseOf(expectIn(call, 'judging')), args: fact.object, masked: undefined }, 'done', fact.answer);
    case 'delegated':
      return { phase: 'delegated', ...baseOf(expectIn(call, 'judging')) };
    case 'handedBack':
      return over(
        baseOf(expectIn(call, 'delegated')),
        fact.ended === 'no_tool_calls' ? 'done' : 'failed',
        fact.answer,
        fact.answer,
      );
    case 'unlocked':
      // Only format 2 took the locks from a suspended call.
      return call.phase === 'suspended' ? { ...call, locks: NOTHING } : call;
    case 'deferred':
    case 'released':
    case 'confirmed':
      return call;
  }
}

const withReceipt = <What extends Terms>({ claims, receipts }: Taken<What>, receipt: Receipt): Taken<What> => ({
  claims,
  receipts: [...receipts, receipt],
});

function judgedBy(call: CallIn<'judging'>, fact: FactOf<'asked' | 'locking' | 'cleared'>) {
  const { args, masked, at, pinned = call.trial.pinned } = fact;
  return { trial: { ...call.trial, judgedAt: at, pinned }, ...baseOf(call), args, masked };
}

export const endorsedBy = (call: CallIn<'waiting'>, by: string): CallIn<'waiting'> => ({
  ...call,
  question: { ...call.question, approvedBy: [...(call.question.approvedBy ?? []), by] },
});

/** The call may act for that much longer, so its holds count that much longer. */
function promised(call: CallIn<'accepted'>, deadline: number): CallIn<'promised'> {
  const claims = call.holds.claims.map((claim) => ({
    ...claim,
    actsWithinMs: (claim.actsWithinMs ?? 0) + call.laterMs,
  }));
  const [trial, holds] = [{ ...call.trial, stage: 'promised' } as const, { ...call.holds, claims }];
  return { phase: 'promised', ...baseOf(call), trial, holds, locks: call.locks, deadline };
}

function answered(call: CallIn<'waiting'>, fact: FactOf<'answered'>): CallIn<'judging'> {
  const { question, trial } = call;
  const { answer, older, known = call.known, postscript = call.postscript } = fact;
  const edit = answer.outcome === 'approved' ? answer.args : undefined;
  const timeoutMs = question.deadline - trial.judgedAt;
  const approvals = [
    ...trial.approvals,
    { question, answer, args: edit ?? call.args, timeoutMs, ...(older && { older }) },
  ];
  const edited = edit !== undefined && { proposed: edit, pinned: undefined };
  return {
    phase: 'judging',
    ...baseOf(call),
    known,
    postscript,
    trial: { ...trial, approvals, ...edited },
    locks: NOTHING,
  };
}

function lapsed(call: CallIn<'judging' | 'cleared' | 'running'>, fact: FactOf<'lapsed'>): CallRecord {
  const paused = fact.paused ?? false;
  const held = { ...baseOf(call), trial: { ...call.trial, lapses: call.trial.lapses + (paused ? 0 : 1) }, paused };
  const earlier = call.earlier ?? (fact.tried && 'holds' in call ? call.holds.claims : undefined);
  return earlier ? { phase: 'suspended', ...held, earlier, locks: call.locks } : { phase: 'lapsed', ...held };
}

function returned(
  call: CallIn<'running' | 'promised' | 'lost' | 'reported' | 'unknown'>,
  status: 'done' | 'failed',
  result: Json,
): CallRecord {
  const { trial, holds, locks } = call;
  return { phase: 'returned', ...baseOf(call), trial, holds, locks, status, result };
}

/** The holds of an earlier attempt join the call's own, so that a resolution frees them all. */
export function lost(
  call: CallIn<'judging' | 'cleared' | 'running' | 'accepted' | 'promised' | 'suspended'>,
  error: string,
): CallIn<'lost'> {
  const { claims, receipts } = 'holds' in call ? call.holds : NOTHING;
  const holds = { claims: [...claims, ...(('earlier' in call && call.earlier) || [])], receipts };
  return { phase: 'lost', ...baseOf(call), trial: call.trial, holds, locks: call.locks, error };
}

function over(base: CallBase, status: CallIn<'over'>['status'], answer: string, result: Json = null): CallIn<'over'> {
  return { phase: 'over', ...base, status, told: answer + (base.postscript ?? ''), result, withheld: false };
}

function settled(call: CallIn<'returned' | 'reported' | 'lost'>, fact: FactOf<'settled'>): CallRecord {
  const { withheld = false, replaced = call.phase === 'returned' ? call : { result: null } } = fact;
  const result = withheld ? null : replaced.result;
  const answer = fact.answer ?? asText(result);
  if (call.phase === 'returned') return { ...over(baseOf(call), call.status, answer, result), withheld };
  return { ...call, phase: 'unknown', told: answer + (call.postscript ?? ''), result, withheld };
}

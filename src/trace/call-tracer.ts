import { unhandled } from '../basics/errors.js';
import { same } from '../basics/json.js';
import type { CallFact } from '../core/calls/advance.js';
import type { CallRecord } from '../core/calls/call.js';
import { expectIn, isSettled, statusAtClose, statusOf } from '../core/calls/call.js';
import { type ApprovalAnswer, isFact, type Question } from '../format/facts.js';
import { callKey } from '../history/keys.js';
import type { CallTrace, Span, TurnTrace } from './types.js';

export const iso = (at: number) => new Date(at).toISOString();

const NO_FURTHER_DETAIL = [
  ...(['refused', 'cleared', 'settled', 'concluded', 'delegated', 'handedBack'] as const),
  ...(['locking', 'locked', 'unlocked', 'confirmed', 'resumed', 'postponed'] as const),
];

function answersHandedOver(call: CallRecord): ApprovalAnswer[] {
  const partial = ({ approvedBy = [] }: Question) => approvedBy.map((by) => ({ outcome: 'approved', by }) as const);
  const ended = 'trial' in call ? call.trial.approvals : [];
  return [
    ...ended.flatMap(({ question, answer }) => [...partial(question), answer]),
    ...(call.phase === 'waiting' ? partial(call.question) : []),
  ];
}

/** Gathers what happens to one call. `turn` is the one whose reply asked for it. */
export class CallTracer {
  readonly trace: CallTrace;

  constructor(
    call: CallRecord,
    readonly turn: TurnTrace,
    span: Span,
  ) {
    const asked = call.phase === 'waiting' ? [call.question] : [];
    this.trace = {
      ...{
        id: call.id,
        tool: call.tool,
        asked: 'trial' in call ? call.trial.written : call.args,
        effect: null,
        args: call.args,
      },
      ...{ status: statusOf(call), result: null, ...span },
      ...{ hooks: [], lookups: [], lapses: [], sequence: [], decisions: [], holds: [] },
      approvals: asked.map((question) => ({ ...question, endorsements: [], answer: null, answeredAt: null })),
      later: call.phase === 'promised' ? { deadline: iso(call.deadline), completedAt: null } : null,
      ...{ idempotencyKey: null, reconciled: false, resolution: null },
      ...{ dispatched: null, error: null, attempt: 0, lastFailure: null },
    };
    const earlierAnswers = answersHandedOver(call);
    if (earlierAnswers.length > 0) this.trace.earlierAnswers = earlierAnswers;
    this.keepMask(call);
  }

  /** The record has only the mask of the latest arguments, and the trace has the earlier ones too. */
  keepMask({ args, masked }: CallRecord): void {
    const known = this.trace.masked ?? [];
    if (masked === undefined || known.some((each) => same(each.args, args))) return;
    this.trace.masked = [...known, { args, shown: masked }];
  }

  /** `after` is the call's record once the fact is folded in. */
  add(fact: CallFact, after: CallRecord, time: number, build: string | null): void {
    const [call, at] = [this.trace, iso(time)];
    this.keepMask(after);
    if (isSettled(after) && fact.type !== 'resolved') call.result = after.told;
    if ('hooks' in fact || fact.type === 'delegated') {
      const hooks = 'hooks' in fact ? fact.hooks : [];
      call.hooks.push(...hooks);
      call.sequence.push(...hooks.map(() => ({ step: 'hook', at }) as const));
      call.decisions.push({
        decision: fact.type === 'refused' ? fact.status : fact.type,
        at,
        build,
        hookCount: hooks.length,
      });
    }
    if (isFact(fact, NO_FURTHER_DETAIL)) return;
    switch (fact.type) {
      case 'asked':
        call.sequence.push({ step: 'approval', at });
        call.approvals.push({ ...fact.question, endorsements: [], answer: null, answeredAt: null });
        break;
      case 'endorsed':
        call.approvals.at(-1)?.endorsements.push({ by: fact.by, roles: fact.roles, at: iso(fact.at) });
        break;
      case 'promised':
        call.later = { deadline: iso(fact.deadline), completedAt: null };
        call.result = fact.answer ?? null;
        break;
      case 'completed':
        if (call.later) call.later.completedAt = at;
        if ('error' in fact.outcome) call.error = fact.outcome.error;
        else call.dispatched = { value: fact.outcome.result };
        break;
      case 'answered':
        Object.assign(call.approvals.at(-1) ?? {}, { answer: fact.answer, answeredAt: iso(fact.at ?? time) });
        call.result = null;
        break;
      case 'deferred':
        call.result = fact.answer + (after.postscript ?? '');
        break;
      case 'reserved': {
        const { claims, receipts } = expectIn(after, 'cleared').holds;
        call.sequence.push({ step: 'hold', at });
        call.holds.push(
          ...claims
            .slice(receipts.length - 1, receipts.length)
            .map((claim) => ({ ...claim, receipt: fact.receipt, released: false })),
        );
        break;
      }
      case 'released':
        for (const hold of call.holds) hold.released = hold.receipt.outcome !== 'refused';
        if (fact.error) call.error = `its holds could not be released: ${fact.error}`;
        break;
      case 'lapsed':
        call.sequence.push({ step: 'lapsed', at });
        call.lapses.push(fact.reason);
        break;
      case 'returned':
      case 'reconciled':
        if (after.phase === 'accepted') break;
        Object.assign(call, { reconciled: fact.type === 'reconciled', dispatched: { value: fact.result } });
        break;
      case 'threw':
      case 'overdue':
        call.error = fact.error;
        break;
      case 'reported':
        if (fact.error) call.error = `${call.error}; it could not be recorded: ${fact.error}`;
        break;
      case 'resolved':
        call.resolution = { happened: !!fact.happened, by: fact.by, at };
        break;
      default:
        unhandled(fact);
    }
  }

  finish(call: CallRecord, firstRunId: string, closed: boolean): void {
    const { position, args, plan } = call;
    const idempotencyKey = plan ? callKey({ firstRunId, call: position, args }) : null;
    Object.assign(this.trace, {
      effect: plan?.effect ?? null,
      args,
      status: closed ? statusAtClose(call) : statusOf(call),
      idempotencyKey,
    });
  }
}

import { same } from '../basics/json.js';
import { type CallRecord, toldOf } from '../core/record/record.js';
import { mayHaveActed } from '../core/unknown.js';
import type { Claim, Fact } from '../format/facts.js';
import { callKey } from '../history/keys.js';
import type { CallTrace, Span, TurnTrace } from './types.js';

export const iso = (at: number) => new Date(at).toISOString();

/** Gathers what happens to one call. `turn` is the one whose reply asked for it. */
export class CallTracer {
  readonly trace: CallTrace;
  /** The claims of the call's latest clearing that have no receipt yet. */
  private claims: Claim[] = [];

  constructor(
    call: CallRecord,
    readonly turn: TurnTrace,
    span: Span,
  ) {
    const asked = call.status === 'waiting' && call.question ? [call.question] : [];
    this.trace = {
      ...{ id: call.id, tool: call.tool, asked: call.proposed, effect: null, args: call.args },
      ...{ status: statusOf(call, false), result: toldOf(call), ...span },
      ...{ hooks: [], lookups: [], lapses: [], sequence: [], decisions: [], holds: [] },
      approvals: asked.map((question) => ({ ...question, answer: null, answeredAt: null })),
      ...{ idempotencyKey: null, reconciled: false, resolution: null },
      ...{ dispatched: null, error: null, attempt: 0, lastFailure: null },
    };
    this.keepMask(call);
  }

  /** The record has only the mask of the latest arguments, and the trace has the earlier ones too. */
  keepMask({ args, masked }: CallRecord): void {
    const known = this.trace.masked ?? [];
    if (masked === undefined || known.some((each) => same(each.args, args))) return;
    this.trace.masked = [...known, { args, shown: masked }];
  }

  /** `after` is the call's record once the fact is folded in. */
  add(fact: Fact, after: CallRecord, at: number, build: string | null): void {
    const call = this.trace;
    this.keepMask(after);
    // A summary takes the result out of the record, so it is kept as soon as it is there.
    if (!after.summarised) call.result = toldOf(after);
    if (fact.type === 'resolved') call.resolution = { happened: false, by: fact.by, at: iso(at) };
    call.sequence.push(...stepsIn(fact).map((step) => ({ step, at: iso(at) })));
    if ('hooks' in fact || fact.type === 'delegated') {
      if ('hooks' in fact) call.hooks.push(...fact.hooks);
      call.decisions.push({ decision: fact.type === 'refused' ? fact.status : fact.type, at: iso(at), build });
    }
    if (fact.type === 'asked') call.approvals.push({ ...fact.question, answer: null, answeredAt: null });
    if (fact.type === 'answered')
      Object.assign(call.approvals.at(-1) ?? {}, { answer: fact.answer, answeredAt: iso(at) });
    if (fact.type === 'threw') call.error = fact.error;
    if (fact.type === 'reconciled') Object.assign(call, { reconciled: true, dispatched: { value: fact.result } });
    if (fact.type === 'reported' && fact.error) call.error = `${call.error}; it could not be recorded: ${fact.error}`;
    if (fact.type === 'lapsed') call.lapses.push(fact.reason);
    if (fact.type === 'cleared') this.claims = [...(fact.claims ?? [])];
    const claim = fact.type === 'reserved' && this.claims.shift();
    if (claim) call.holds.push({ ...claim, receipt: fact.receipt, released: false });
    if (fact.type !== 'released') return;
    for (const hold of call.holds) hold.released = hold.receipt.outcome !== 'refused';
    if (fact.error) call.error = `its holds could not be released: ${fact.error}`;
  }

  finish(call: CallRecord, firstRunId: string, closed: boolean): void {
    const { position, args, plan } = call;
    const idempotencyKey = plan ? callKey({ firstRunId, call: position, args }) : null;
    Object.assign(this.trace, { effect: plan?.effect ?? null, args, status: statusOf(call, closed), idempotencyKey });
  }
}

function stepsIn(fact: Fact): CallTrace['sequence'][number]['step'][] {
  if (fact.type === 'reserved') return ['hold'];
  if (fact.type === 'lapsed') return ['lapsed'];
  const hooks = 'hooks' in fact ? fact.hooks.map(() => 'hook' as const) : [];
  return fact.type === 'asked' ? [...hooks, 'approval'] : hooks;
}

/** A run that was terminated left calls open. One that was running then may have happened. */
function statusOf(call: CallRecord, closed: boolean): CallTrace['status'] {
  const { status } = call;
  if (closed && mayHaveActed(call)) return 'unknown';
  if (status === 'running') return !closed ? status : call.kind === 'delegation' ? 'failed' : 'unknown';
  if (status !== 'pending' && status !== 'waiting' && status !== 'cleared' && status !== 'lapsed') return status;
  return closed ? 'skipped' : status === 'waiting' ? status : 'pending';
}

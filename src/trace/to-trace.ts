import { BLANK, type CallRecord, latestCalls, type RunRecord, toldOf } from '../core/record/record.js';
import type { Entry, Fact, Replied } from '../format/facts.js';
import { NO_USAGE, type Wire } from '../format/messages.js';
import type { History } from '../history/history.js';
import { type Beginning, foldMoment, type Moment, momentsOf } from '../history/timeline.js';
import type { CallTrace, ModelTrace, Span, Trace, TurnTrace } from './types.js';

/** The parameters that a reader may wonder about when a request leaves them out. */
const PARAMETERS = ['temperature', 'max_tokens', 'top_p', 'stop', 'seed', 'tool_choice'];

const iso = (at: number) => new Date(at).toISOString();

/** The trace of a run, from its history alone. Payloads must have been through any codec. */
export function toTrace(history: History): Trace {
  const [began, ...moments] = momentsOf(history);
  const tracer = new Tracer(began);
  for (const moment of moments) tracer.add(moment);
  return tracer.trace();
}

/** Folds the run's record as the workflow does, and keeps beside it the detail that the record drops. */
class Tracer {
  private record: RunRecord = BLANK;
  private readonly turns: TurnTrace[] = [];
  private readonly calls: CallTrace[] = [];
  private said: string | null = null;
  private last: Moment;

  constructor(private readonly began: Beginning) {
    this.last = began;
  }

  add(moment: Moment): void {
    this.record = foldMoment(this.record, moment);
    this.last = moment;
    if (moment.kind === 'entry') this.addEntry(moment.entry, moment.build);
    if (moment.kind !== 'result' && moment.kind !== 'failure') return;

    const { attempt, lastFailure } = moment;
    const fact = moment.kind === 'result' ? moment.fact : undefined;
    const position = moment.kind === 'failure' ? moment.call : fact?.type === 'returned' ? fact.call : null;
    const turn = this.turns.at(-1);
    const subject = position === null ? turn?.model : this.calls[position];
    if (!turn || !subject) return;
    Object.assign(
      subject,
      { attempt, lastFailure },
      fact?.type === 'returned' && { dispatched: { value: fact.result } },
    );
    this.stretch(moment.at, turn, subject);
    if (fact?.type === 'replied') this.addReply(turn, fact, moment.at);
    if (moment.kind === 'failure' && moment.wire) Object.assign(turn.model, wireOf(moment.wire));
  }

  trace(): Trace {
    const { record, began, last } = this;
    const closed = last.kind === 'closed' ? last : undefined;
    const fromOutside = closed?.status === 'terminated' || closed?.status === 'timed_out';
    const ending = closed && !fromOutside ? record.ending : null;
    for (const [position, call] of record.calls.entries()) {
      Object.assign(this.calls[position] ?? {}, finalOf(call, closed !== undefined));
    }
    const ended = ending?.ended ?? (closed?.status === 'completed' ? 'failed' : closed?.status) ?? 'open';
    return {
      id: began.id,
      runId: began.runId,
      agent: began.agent,
      ended,
      reason: ending?.reason ?? closed?.reason ?? (last.kind === 'stalled' ? last.cause : null),
      error: ending?.ended === 'failed' ? ending.error : null,
      output: ended === 'no_tool_calls' || ended === 'open' ? record.output : null,
      startedAt: iso(began.at),
      durationMs: last.at - began.at,
      kind: this.turns.find((turn) => turn.model.kind)?.model.kind ?? null,
      usage: record.usage,
      context: record.settings.context,
      tools: record.settings.tools,
      messages: record.messages,
      vetoes: record.vetoes,
      turns: this.turns,
    };
  }

  private spanAt(at: number): Span {
    return { startMs: at - this.began.at, durationMs: 0 };
  }

  private stretch(at: number, ...spans: Span[]): void {
    for (const span of spans) span.durationMs = Math.max(span.durationMs, at - this.began.at - span.startMs);
  }

  private addEntry({ at, facts, next }: Entry, build: string | null): void {
    for (const fact of facts) this.addFact(fact, at, build);
    if (next.step !== 'model') return;
    const blank = { kind: null, reply: null, providerMs: null, libraryMs: null, wire: null };
    const model = { ...this.spanAt(at), ...blank, context: this.record.messages.length, attempt: 1, lastFailure: null };
    const turn = { turn: this.record.turn + 1, said: this.said, ...this.spanAt(at), usage: NO_USAGE, model };
    this.turns.push({ ...turn, hooks: [], build: null, calls: [] });
    this.said = null;
  }

  private addReply(turn: TurnTrace, { message, usage, wire, ms }: Replied, at: number): void {
    const libraryMs = Math.max(0, Math.round((ms - (wire?.providerMs ?? 0)) * 10) / 10);
    Object.assign(turn.model, { kind: 'scripted', reply: message, libraryMs }, wire && wireOf(wire));
    turn.usage = usage;
    turn.calls = latestCalls(this.record).map((call) => ({
      id: call.id,
      tool: call.tool,
      asked: call.args,
      ...finalOf(call, false),
      ...this.spanAt(at),
      ...{ hooks: [], decisions: [], approvals: [], dispatched: null, error: null, attempt: 0, lastFailure: null },
    }));
    this.calls.push(...turn.calls);
  }

  private addFact(fact: Fact, at: number, build: string | null): void {
    const turn = this.turns.at(-1);
    if (fact.type === 'said') this.said = fact.text;
    if (turn && fact.type === 'reviewed') Object.assign(turn, { hooks: fact.hooks, build });
    const call = 'call' in fact ? this.calls[fact.call] : undefined;
    if (!turn || !call) return;

    if (call.decisions.length === 0) Object.assign(call, this.spanAt(at));
    this.stretch(at, turn, call);
    if ('hooks' in fact) {
      call.hooks.push(...fact.hooks);
      call.decisions.push({ decision: fact.type === 'refused' ? fact.status : fact.type, at: iso(at), build });
    }
    if (fact.type === 'asked') call.approvals.push({ ...fact.question, answer: null, answeredAt: null });
    if (fact.type === 'answered')
      Object.assign(call.approvals.at(-1) ?? {}, { answer: fact.answer, answeredAt: iso(at) });
    if (fact.type === 'threw') call.error = fact.error;
    if (fact.type === 'released' && fact.error) call.error = `its holds could not be released: ${fact.error}`;
  }
}

function wireOf({ request, response, providerMs }: Wire): Partial<ModelTrace> {
  const sent = Object.keys(request.params).map((name) => name.replace('max_completion_', 'max_'));
  const defaulted = PARAMETERS.filter((name) => !sent.includes(name));
  return { kind: 'live', providerMs, wire: { request, response, defaulted } };
}

/** A run that was terminated left calls open. One that was running then may have happened. */
function statusOf({ status }: CallRecord, closed: boolean): CallTrace['status'] {
  if (status === 'running') return closed ? 'unknown' : status;
  if (status !== 'pending' && status !== 'waiting' && status !== 'cleared') return status;
  return closed ? 'skipped' : status === 'waiting' ? status : 'pending';
}

function finalOf(call: CallRecord, closed: boolean) {
  const holds = call.claims.flatMap((claim, index) => {
    const receipt = call.receipts[index];
    return receipt ? [{ ...claim, receipt, released: call.released === true && receipt.outcome !== 'refused' }] : [];
  });
  return {
    effect: call.plan?.effect ?? null,
    args: call.args,
    status: statusOf(call, closed),
    holds,
    result: toldOf(call),
  };
}

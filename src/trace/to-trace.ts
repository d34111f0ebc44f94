import { fold, foldEntry } from '../core/record/fold.js';
import { BLANK, type CallRecord, callAt, latestCalls, mainTranscript, type RunRecord } from '../core/record/record.js';
import type { Entry, Fact, FactOf } from '../format/facts.js';
import { NO_USAGE } from '../format/messages.js';
import type { Beginning } from '../history/beginning.js';
import { type RunHistory, timelineOfRun } from '../history/chain.js';
import { foldTimelineItem, type TimelineItem } from '../history/timeline.js';
import { CallTracer, iso } from './call-tracer.js';
import { MessageLog } from './message-log.js';
import { replyOf, unanswered, wireOf } from './model-trace.js';
import type { DelegationTrace, LookupTrace, PromptTrace, Span, SummaryTrace, Trace, TurnTrace } from './types.js';

/** The trace of a run, from its history alone, or from those of its executions. Payloads must have been through any codec. */
export function toTrace(history: RunHistory): Trace {
  const [began, ...timeline] = timelineOfRun(history);
  const tracer = new Tracer(began);
  for (const item of timeline) tracer.add(item);
  return tracer.trace();
}

/** Folds the run's record as the workflow does, and keeps beside it the detail that the record drops. */
class Tracer {
  private record: RunRecord;
  private readonly startedAt: number;
  private readonly turns: TurnTrace[] = [];
  private readonly prompts: PromptTrace[] = [];
  private readonly summaries: SummaryTrace[] = [];
  private readonly messages = new MessageLog();
  /** Both are by the position of the call. */
  private readonly calls = new Map<number, CallTracer>();
  private readonly tasks = new Map<number, { delegation: number; trace: DelegationTrace; messages: MessageLog }>();
  private screened = 0;
  private said: string | null = null;
  private lookup: LookupTrace | undefined;
  private last: TimelineItem;
  private execution: Beginning;

  constructor(private readonly began: Beginning) {
    this.last = this.execution = began;
    this.record = foldTimelineItem(BLANK, began);
    this.startedAt = began.handover ? this.record.settings.startedAt : began.at;
    if (began.handover) this.addUnfinished();
  }

  add(item: TimelineItem): void {
    this.last = item;
    if (item.kind === 'began') this.execution = item;
    if (item.kind === 'entry') this.addEntry(item.entry, item.build);
    if (item.kind !== 'result' && item.kind !== 'failure') return;

    const { attempt, lastFailure } = item;
    const fact = item.kind === 'result' ? item.fact : undefined;
    if (fact) this.fold(fact);
    const position = item.kind === 'failure' ? item.call : fact?.type === 'returned' ? fact.call : null;
    const turn = this.turnOf(position);
    const subject = position === null ? turn?.model : this.calls.get(position)?.trace;
    if (!turn || !subject) return;
    const dispatched = fact?.type === 'returned' && { dispatched: { value: fact.result } };
    Object.assign(subject, { attempt, lastFailure }, dispatched);
    this.stretch(item.at, turn, subject);
    if (item.kind === 'failure' && item.wire) Object.assign(turn.model, wireOf(item.wire));
    if (fact?.type !== 'replied') return;
    Object.assign(turn.model, replyOf(fact), { replyAt: this.log.length - 1 });
    turn.usage = fact.usage;
    for (const call of latestCalls(this.record)) this.addCall(call, turn, item.at);
  }

  trace(): Trace {
    const { record, began, last } = this;
    const closed = last.kind === 'closed' ? last : undefined;
    const fromOutside = closed?.status === 'terminated' || closed?.status === 'timed_out';
    const ending = closed && !fromOutside ? record.ending : null;
    for (const [position, call] of this.calls) {
      call.finish(callAt(record, position), record.settings.runKey ?? began.firstRunId, closed !== undefined);
    }
    const ended = ending?.ended ?? (closed?.status === 'completed' ? 'failed' : closed?.status) ?? 'open';
    const goesOn = last.kind === 'rolled' ? `it goes on in execution ${last.next}, whose history is missing` : null;
    return {
      id: began.id,
      runId: this.execution.runId,
      executions: this.execution.execution,
      missing: began.handover ? { executions: began.execution - 1, turns: began.handover.record.turn } : null,
      agent: began.agent,
      ended,
      reason: ending?.reason ?? closed?.reason ?? (last.kind === 'stalled' ? last.cause : goesOn),
      error: ending?.ended === 'failed' ? ending.error : null,
      output: ended === 'no_tool_calls' || ended === 'open' ? record.output : null,
      startedAt: iso(this.startedAt),
      durationMs: last.at - this.startedAt,
      kind: this.turns.find((turn) => turn.model.kind)?.model.kind ?? null,
      usage: record.usage,
      context: record.settings.context,
      tools: record.settings.tools,
      ...this.messages.toMessages(),
      vetoes: record.vetoes,
      turns: this.turns,
      prompts: this.prompts,
      summaries: this.summaries,
      delegations: [...this.tasks.values()].map(({ trace, messages }) => ({ ...trace, ...messages.toMessages() })),
    };
  }

  private get task() {
    return this.tasks.get(this.record.delegation?.call ?? -1);
  }

  private get log(): MessageLog {
    return this.task?.messages ?? this.messages;
  }

  /** The turn whose time a call counts towards. A call that was answered late counts towards the latest. */
  private turnOf(call: number | null): TurnTrace | undefined {
    return call === null || callAt(this.record, call).late ? this.turns.at(-1) : this.calls.get(call)?.turn;
  }

  private fold(fact: Fact): void {
    this.record = fold(this.record, fact);
    this.log.update(this.record);
  }

  private spanAt(at: number): Span {
    return { startMs: at - this.startedAt, durationMs: 0 };
  }

  private stretch(at: number, ...spans: Span[]): void {
    for (const span of spans) span.durationMs = Math.max(span.durationMs, at - this.startedAt - span.startMs);
  }

  /** Takes up what the missing executions left open: a call that waits for approval, and a sub-agent at work. */
  private addUnfinished(): void {
    const { calls, deferred, delegation } = this.record;
    for (const call of calls.filter(
      ({ position, toolMessage }) => position === deferred || toolMessage === undefined,
    )) {
      const at = call.judgedAt || this.began.at;
      const last = this.turns.at(-1);
      const turn = last?.turn === call.turn ? last : Object.assign(this.addTurn(call.turn, at), { missing: true });
      this.addCall(call, turn, at);
    }
    if (delegation && this.task) this.task.trace.tools = delegation.tools;
    this.messages.update(mainTranscript(this.record));
    this.log.update(this.record);
  }

  private addTurn(number: number, at: number): TurnTrace {
    const turn: TurnTrace = {
      ...{ turn: number, said: this.said, ...this.spanAt(at), usage: NO_USAGE },
      model: { ...this.spanAt(at), ...unanswered(), ...this.log.context() },
      ...{ accepted: false, hooks: [], lookups: [], build: null, calls: [] },
      ...(this.task && number > (this.record.delegation?.afterTurn ?? 0) && { delegation: this.task.delegation }),
    };
    this.said = null;
    this.turns.push(turn);
    return turn;
  }

  private addCall(call: CallRecord, turn: TurnTrace, at: number): void {
    const tracer = new CallTracer(call, turn, this.spanAt(at));
    this.calls.set(call.position, tracer);
    if (call.kind !== 'delegation') return void turn.calls.push(tracer.trace);
    const place = { afterTurns: this.turns.length, afterCalls: turn.calls.length };
    const trace = Object.assign(tracer.trace, place, { tools: [], ended: null, messages: [] });
    this.tasks.set(call.position, { delegation: this.tasks.size, trace, messages: new MessageLog() });
  }

  private addEntry({ at, facts, next }: Entry, build: string | null): void {
    for (const fact of facts) {
      const before = this.record;
      this.fold(fact);
      if (fact.type === 'compacted') this.addSummary(fact, before, at);
      else if ('call' in fact) this.addCallFact(fact, at, build);
      else this.addFact(fact, at, build);
    }
    this.record = foldEntry(this.record, { at, facts: [], next });
    if (next.step === 'model') this.addTurn(this.record.turn + 1, at);
    if (next.step !== 'compact') return;
    this.summaries.push({
      ...{ afterTurns: this.turns.length, ...(this.task && { delegation: this.task.delegation }), ...this.spanAt(at) },
      ...{ model: next.model ?? null, usage: NO_USAGE, text: null, replaced: 0, error: null },
    });
  }

  private addSummary(fact: FactOf<'compacted'>, before: RunRecord, at: number): void {
    const summary = this.summaries.at(-1);
    if (!summary) return;
    const replaced = before.messages.length - this.record.messages.length + 1;
    const outcome = 'text' in fact ? { text: fact.text, replaced } : { error: fact.error };
    Object.assign(summary, outcome, { model: fact.model ?? summary.model, usage: fact.usage });
    this.stretch(at, summary);
  }

  private addFact(fact: Fact, at: number, build: string | null): void {
    const turn = this.turns.at(-1);
    const prompt = this.prompts[this.screened];
    const judged = fact.type === 'recalled' ? fact.messages.filter(({ role }) => role === 'user') : [];
    for (const { text } of fact.type === 'said' && fact.unscreened ? [fact] : judged) {
      this.prompts.push({ turn: this.record.turn + 1, afterTurns: this.turns.length, text, hooks: [], lookups: [] });
    }
    if (fact.type === 'said') this.said = fact.text;
    if (prompt && fact.type === 'screened') {
      prompt.hooks = fact.hooks;
      this.screened++;
      if (!fact.recalled) this.said = fact.accepted ? (fact.text ?? this.said) : null;
    }
    if (fact.type === 'reviewed' || fact.type === 'metered') turn?.hooks.push(...fact.hooks);
    if (turn && fact.type === 'reviewed') Object.assign(turn, { build, accepted: fact.accepted });
    for (const call of fact.type === 'reviewed' ? latestCalls(this.record) : [])
      this.calls.get(call.position)?.keepMask(call);
    if (fact.type === 'wanted') {
      const { call: position, ...lookup } = fact.lookup;
      const call = this.calls.get(position ?? -1)?.trace;
      this.lookup = { ...lookup, ...this.spanAt(at), finding: null };
      (call ?? (lookup.when === 'prompt' ? prompt : turn))?.lookups.push(this.lookup);
      call?.sequence.push({ step: 'look-up', at: iso(at) });
    }
    if (this.lookup && fact.type === 'found') {
      this.lookup.finding = fact.finding;
      this.stretch(at, this.lookup);
    }
  }

  private addCallFact(fact: Extract<Fact, { call: number }>, at: number, build: string | null): void {
    const [call, turn, task] = [this.calls.get(fact.call), this.turnOf(fact.call), this.tasks.get(fact.call)];
    if (!call || !turn) return;
    if (call.trace.decisions.length === 0 && !turn.missing) Object.assign(call.trace, this.spanAt(at));
    if (fact.type !== 'resolved') this.stretch(at, turn, call.trace);
    call.add(fact, callAt(this.record, fact.call), at, build);
    if (task && fact.type === 'delegated') task.trace.tools = fact.tools;
    if (task && fact.type === 'handedBack') task.trace.ended = fact.ended;
  }
}

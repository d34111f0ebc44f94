import { unhandled } from '../basics/errors.js';
import type { CallFact } from '../core/calls/advance.js';
import type { CallRecord } from '../core/calls/call.js';
import { isDeferred, openCalls } from '../core/calls/later.js';
import { asReply } from '../core/gate.js';
import { BLANK, callAt, callsInHand, type RunRecord, transcriptInUse } from '../core/record/record.js';
import { addUsage } from '../core/record/usage.js';
import { answerOf } from '../core/scopes/scope.js';
import type { FactOf, Replied, Step } from '../format/facts.js';
import { isFact, isStep } from '../format/facts.js';
import { NO_USAGE } from '../format/messages.js';
import { describeRemedy } from '../format/remedies.js';
import type { Beginning } from '../history/beginning.js';
import { type RunHistory, timelineOfRun } from '../history/chain.js';
import type { StoryItem, StoryItemOf } from '../history/story.js';
import { storyOf } from '../history/story.js';
import type { Attempts, Timeline } from '../history/timeline.js';
import { CallTracer, iso } from './call-tracer.js';
import { MessageLog } from './message-log.js';
import { replyOf, unanswered, wireOf } from './model-trace.js';
import { stopsIn } from './stops.js';
import type {
  DelegationTrace,
  LookupTrace,
  PromptTrace,
  Span,
  StopTrace,
  SummaryTrace,
  Trace,
  TurnTrace,
} from './types.js';
import { count } from './wording.js';

/** The trace of a run, from its history alone, or from those of its executions. Payloads must have been through any codec. */
export const toTrace = (history: RunHistory): Trace => traceOf(timelineOfRun(history));

export function traceOf(timeline: Timeline): Trace {
  const tracer = new Tracer(timeline[0]);
  for (const item of storyOf(timeline)) tracer.add(item);
  return tracer.trace();
}

const UNTRACED_FACTS = [
  ...(['started', 'continued', 'overheard', 'retried', 'interrupted', 'closing'] as const),
  ...(['rejected', 'abandoned', 'spent', 'abridged'] as const),
];
/** What these did shows in the facts that follow them. */
const UNTRACED_STEPS = [
  ...(['lookup', 'diagnose', 'spend', 'idle', 'rollover', 'yield', 'end', 'ask', 'awaitOutcome'] as const),
  ...(['lock', 'reserve', 'dispatch', 'awaitResume', 'report', 'release', 'confirm', 'unlock'] as const),
];

/** Keeps, of a run's story, the detail that its record drops. */
class Tracer {
  private record = BLANK;
  private readonly startedAt: number;
  private readonly turns: TurnTrace[] = [];
  private readonly prompts: PromptTrace[] = [];
  private readonly summaries: SummaryTrace[] = [];
  private readonly stops: StopTrace[] = [];
  private readonly messages = new MessageLog();
  /** Both are by the position of the call. */
  private readonly calls = new Map<number, CallTracer>();
  private readonly tasks = new Map<number, { delegation: number; trace: DelegationTrace; messages: MessageLog }>();
  private readonly late = new Set<number>();
  private screened = 0;
  private said: string | null = null;
  private lookup: LookupTrace | undefined;
  private last: StoryItem | undefined;
  private execution: Beginning;

  constructor(private readonly began: Beginning) {
    this.execution = began;
    this.startedAt = began.handover?.record.settings.startedAt ?? began.at;
  }

  add(item: StoryItem): void {
    [this.last, this.record] = [item, item.record];
    if (item.kind === 'began' && item.beginning === this.began && this.began.handover) this.addUnfinished();
    this.messages.update(this.record.transcript);
    if (this.record.task) this.task?.messages.update(this.record.task.transcript);
    switch (item.kind) {
      case 'began':
        this.execution = item.beginning;
        break;
      case 'fact':
        this.addFact(item);
        this.stops.push(...stopsIn(item.fact, iso(item.at)));
        break;
      case 'step':
        this.addStep(item.step, item.at);
        break;
      case 'failure':
        this.addAttempts(item.call, item, item.at);
        if (item.wire) Object.assign(this.turns.at(-1)?.model ?? {}, wireOf(item.wire));
        break;
      // These count only as the last thing that happened.
      case 'stalled':
      case 'unpaused':
      case 'rolled':
      case 'closed':
        break;
      default:
        unhandled(item);
    }
  }

  trace(): Trace {
    const { record, began, last } = this;
    const closed = last?.kind === 'closed' ? last : undefined;
    const fromOutside = closed?.status === 'terminated' || closed?.status === 'timed_out';
    const ending = closed && !fromOutside ? record.run.outcome : null;
    for (const [position, call] of this.calls) {
      call.finish(callAt(record, position), record.settings.runKey ?? began.firstRunId, closed !== undefined);
    }
    const ended = ending?.ended ?? (closed?.status === 'completed' ? 'failed' : closed?.status) ?? 'open';
    const goesOn = last?.kind === 'rolled' ? `it goes on in execution ${last.next}, whose history is missing` : null;
    return {
      id: began.id,
      runId: this.execution.runId,
      executions: this.execution.execution,
      missing: began.handover ? { executions: began.execution - 1, turns: began.handover.record.turn } : null,
      agent: began.agent,
      ended,
      reason: ending?.reason ?? closed?.reason ?? (last?.kind === 'stalled' ? last.cause : goesOn),
      error: ending?.ended === 'failed' ? ending.error : null,
      output: ended === 'no_tool_calls' || ended === 'open' ? (answerOf(record.exchange)?.text ?? null) : null,
      startedAt: iso(this.startedAt),
      durationMs: (last ?? began).at - this.startedAt,
      kind: this.turns.find((turn) => turn.model.kind)?.model.kind ?? null,
      usage: record.usage,
      context: record.settings.context,
      user: record.settings.user ?? null,
      tenant: record.settings.tenant ?? null,
      tools: record.settings.tools,
      ...this.messages.toMessages(),
      vetoes: record.vetoes,
      stops: this.stops,
      turns: this.turns,
      prompts: this.prompts,
      summaries: this.summaries,
      delegations: [...this.tasks.values()].map(({ trace, messages }) => ({ ...trace, ...messages.toMessages() })),
    };
  }

  private get task() {
    return this.tasks.get(this.record.task?.call ?? -1);
  }

  private get log(): MessageLog {
    return this.task?.messages ?? this.messages;
  }

  private spanAt(at: number): Span {
    return { startMs: at - this.startedAt, durationMs: 0 };
  }

  private stretch(at: number, ...spans: Span[]): void {
    for (const span of spans) span.durationMs = Math.max(span.durationMs, at - this.startedAt - span.startMs);
  }

  /** Takes up what the missing executions left open: a call that waits for approval, and a sub-agent at work. */
  private addUnfinished(): void {
    const { inHand, task } = this.record;
    const deferred = openCalls(this.record, 'waiting', 'promised');
    for (const call of new Set([...deferred, ...inHand.map((position) => callAt(this.record, position))])) {
      const at = ('trial' in call && call.trial.judgedAt) || this.began.at;
      const last = this.turns.at(-1);
      const turn = last?.turn === call.turn ? last : Object.assign(this.addTurn(call.turn, at), { missing: true });
      this.addCall(call, turn, at);
    }
    if (task && this.task) this.task.trace.tools = task.tools;
  }

  private addTurn(number: number, at: number): TurnTrace {
    const turn: TurnTrace = {
      ...{ turn: number, said: this.said, ...this.spanAt(at), usage: NO_USAGE },
      model: { ...this.spanAt(at), ...unanswered(), ...this.log.context() },
      ...{ accepted: false, hooks: [], lookups: [], build: null, calls: [] },
      ...(this.task && number > (this.record.task?.afterTurn ?? 0) && { delegation: this.task.delegation }),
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

  private addStep(step: Step, at: number): void {
    if (isStep(step, UNTRACED_STEPS)) return;
    switch (step.step) {
      case 'model':
        this.addTurn(this.record.turn + 1, at);
        break;
      case 'compact':
        this.summaries.push({
          ...{
            afterTurns: this.turns.length,
            ...(this.task && { delegation: this.task.delegation }),
            ...this.spanAt(at),
          },
          ...{ model: step.model ?? null, usage: NO_USAGE, text: null, replaced: 0, error: null },
        });
        break;
      default:
        unhandled(step);
    }
  }

  /** `call` is null for the latest turn's request. */
  private addAttempts(call: number | null, { attempt, lastFailure }: Attempts, at: number): void {
    const turn = this.turns.at(-1);
    const subject = call === null ? turn?.model : this.calls.get(call)?.trace;
    if (!turn || !subject) return;
    Object.assign(subject, { attempt, lastFailure });
    this.stretch(at, call === null ? turn : this.turnOf(call, turn), subject);
  }

  /** The turn whose time a call counts towards. A call that was answered late counts towards the `latest`. */
  private turnOf(call: number, latest: TurnTrace): TurnTrace {
    return this.late.has(call) ? latest : (this.calls.get(call)?.turn ?? latest);
  }

  private addFact({ fact, before, at, build, attempts }: StoryItemOf<'fact'>): void {
    const [turn, prompt] = [this.turns.at(-1), this.prompts[this.screened]];
    if (attempts) this.addAttempts('call' in fact ? fact.call : null, attempts, at);
    if ('call' in fact) {
      this.addCallFact(fact, before, at, build);
      return;
    }
    if (isFact(fact, UNTRACED_FACTS)) return;
    switch (fact.type) {
      case 'recalled':
        for (const { role, text } of fact.messages) if (role === 'user') this.addPrompt(text);
        break;
      case 'said':
        if (fact.unscreened) this.addPrompt(fact.text);
        this.said = fact.text;
        break;
      case 'screened':
        if (prompt) prompt.hooks = fact.hooks;
        this.screened++;
        if (!fact.recalled) this.said = fact.accepted ? (fact.text ?? this.said) : null;
        break;
      case 'called':
        this.said = fact.said?.findLast(({ role }) => role === 'user')?.text ?? null;
        this.addReply(this.addTurn(this.record.turn, at), asReply(fact), at);
        break;
      case 'replied':
        if (turn) this.addReply(turn, fact, at);
        break;
      case 'reviewed':
        if (turn) Object.assign(turn, { build, accepted: fact.accepted, hooks: [...turn.hooks, ...fact.hooks] });
        if (turn && fact.omissions) turn.model.remedy = describeRemedy({ kind: 'omit', omissions: fact.omissions });
        for (const call of callsInHand(this.record)) this.calls.get(call.position)?.keepMask(call);
        break;
      case 'overflowed':
        if (turn && fact.usage) turn.usage = fact.usage;
        break;
      case 'diagnosed':
        if (!turn) break;
        turn.model.remedy = `${describeRemedy(fact.remedy)} (${count(fact.probes, 'probe')})`;
        turn.usage = addUsage(turn.usage, fact.usage);
        this.stretch(at, turn);
        break;
      case 'metered':
        turn?.hooks.push(...fact.hooks);
        break;
      case 'wanted': {
        const { call: position, ...lookup } = fact.lookup;
        const call = this.calls.get(position ?? -1)?.trace;
        this.lookup = { ...lookup, ...this.spanAt(at), finding: null };
        (call ?? (lookup.when === 'prompt' ? prompt : turn))?.lookups.push(this.lookup);
        call?.sequence.push({ step: 'look-up', at: iso(at) });
        break;
      }
      case 'found':
        if (this.lookup) this.stretch(at, Object.assign(this.lookup, { finding: fact.finding }));
        break;
      case 'compacted':
        this.addSummary(fact, before, at);
        break;
      default:
        unhandled(fact);
    }
  }

  private addReply(turn: TurnTrace, reply: Replied, at: number): void {
    Object.assign(
      turn.model,
      replyOf(reply),
      { replyAt: this.log.length - 1 },
      this.record.settings.gate && { kind: 'gated' },
    );
    turn.usage = reply.usage;
    for (const call of callsInHand(this.record)) this.addCall(call, turn, at);
  }

  private addPrompt(text: string): void {
    this.prompts.push({ turn: this.record.turn + 1, afterTurns: this.turns.length, text, hooks: [], lookups: [] });
  }

  private addSummary(fact: FactOf<'compacted'>, before: RunRecord, at: number): void {
    const summary = this.summaries.at(-1);
    if (!summary) return;
    const replaced = transcriptInUse(before).messages.length - transcriptInUse(this.record).messages.length + 1;
    const outcome = 'text' in fact ? { text: fact.text, replaced } : { error: fact.error };
    Object.assign(summary, outcome, { model: fact.model ?? summary.model, usage: fact.usage });
    this.stretch(at, summary);
  }

  private addCallFact(fact: CallFact, before: RunRecord, at: number, build: string | null): void {
    const [call, latest, task] = [this.calls.get(fact.call), this.turns.at(-1), this.tasks.get(fact.call)];
    if (!call || !latest) return;
    if (isDeferred(before, fact.call) && fact.type !== 'resolved') this.late.add(fact.call);
    const turn = this.turnOf(fact.call, latest);
    if (call.trace.decisions.length === 0 && !turn.missing) Object.assign(call.trace, this.spanAt(at));
    // A person may resolve a call days after it was over.
    if (!call.trace.resolution && fact.type !== 'resolved' && fact.type !== 'endorsed')
      this.stretch(at, turn, call.trace);
    call.add(fact, callAt(this.record, fact.call), at, build);
    if (task && fact.type === 'delegated') task.trace.tools = fact.tools;
    if (task && fact.type === 'handedBack') task.trace.ended = fact.ended;
  }
}

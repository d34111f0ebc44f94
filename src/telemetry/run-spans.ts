// Makes a run's spans from its facts. A reader of the spans should know these gaps:
// - A span is exported when it ends. The root of a conversation or a gated run is exported at once, with no length.
// - An exchange has a new span after a rollover or a late approval. A sub-agent's span starts at its last rollover.
// - An open span's events from before a rollover are in a child of it, named `before_rollover`.
// - A hook's `run.read` has no span, and the spans of a model's own client are not in the run's trace.
// - Allowing a message or a reply makes no event.
// - `gen_ai.provider.name` is known only for a successful turn, and for an AI SDK model only at a well-known host.
// - A repeated workflow task sends its spans again with the same ids.

import { type CallRecord, isSettled } from '../core/calls/call.js';
import { callAt, lookupOf, type RunRecord } from '../core/record/record.js';
import { isConversation } from '../core/scopes/scope.js';
import { type Ending, type Fact, isFact } from '../format/facts.js';
import type { DeclaredTool } from '../format/messages.js';
import {
  describeAgent,
  describeCall,
  describeModelCall,
  eventsOf,
  type ModelStep,
  type WithContent,
} from './describe.js';
import { callSpan, type FinishedSpan, type OpenSpan, RUN_SPAN } from './span.js';

interface Surroundings {
  agent: string;
  /** As deployed now. A gated run pins none. */
  tools: readonly DeclaredTool[];
  /** The id of this execution, which keeps its numbered spans apart from those of the others. */
  execution: string;
  content: boolean;
  emit(span: FinishedSpan): void;
}

const unsettled = (record: RunRecord): CallRecord[] =>
  [...record.inHand, ...record.later].map((position) => callAt(record, position)).filter((call) => !isSettled(call));

const hasExchanges = (record: RunRecord): boolean => isConversation(record) && !record.settings.gate;

/**
 * Follows one execution of a run, and emits each span whole when it ends. No worker holds an open span: one that takes
 * the run over comes to the same state by replaying it.
 */
export class RunSpans {
  private readonly run: OpenSpan = { id: RUN_SPAN, parent: null, start: Date.now(), events: [] };
  private exchange: { span: OpenSpan; heard: number } | undefined;
  private readonly calls = new Map<number, OpenSpan>();
  private numbered = 0;

  constructor(private readonly around: Surroundings) {}

  witness(fact: Fact, before: RunRecord, after: RunRecord): void {
    // A conversation can stay open for months, and a trace without its root is hard to find.
    if (fact.type === 'started' && isConversation(after)) this.emit(this.run, this.describeOpening(after));
    if (fact.type === 'continued') this.takeOver(after);
    if (isFact(fact, ['said', 'retried'])) {
      this.endExchange(before);
      this.agentSpan(before);
    }
    const events = eventsOf(fact, after, Date.now(), this.around.content);
    if (!('call' in fact) || callAt(before, fact.call).kind === 'answer') {
      if (events.length > 0) this.workingSpan(before).events.push(...events);
      return;
    }
    const [was, call] = [callAt(before, fact.call), callAt(after, fact.call)];
    if (isSettled(was) && was.phase === call.phase) return;
    this.spanOf(before, was).events.push(...events);
    if (isSettled(call)) this.endCall(after, call);
  }

  /** Gives the function that ends the span with the step's facts. */
  beginModelCall(record: RunRecord, step: ModelStep): (facts: Fact[]) => void {
    const judged = step.step === 'lookup' ? lookupOf(record).call : null;
    const isForTool = judged !== null && callAt(record, judged).kind !== 'answer';
    const span = this.begin((isForTool ? this.spanOf(record, callAt(record, judged)) : this.workingSpan(record)).id);
    return ([fact]) => this.emit(span, describeModelCall(record, step, fact));
  }

  endExchange(record: RunRecord, outcome = record.exchange.outcome): void {
    if (!this.exchange) return;
    const described = describeAgent(this.around.agent, record, outcome, this.exchange.heard);
    const attributes = { ...described.attributes, 'loop_veto.exchange': record.exchange.number };
    this.emit(this.exchange.span, { ...described, attributes });
    this.exchange = undefined;
  }

  /** The next execution ends the spans that are open, but cannot know their events, so those go out in a child of each. */
  rollOver(record: RunRecord): void {
    this.endExchange(record);
    for (const { id, events } of [this.run, ...this.calls.values()]) {
      if (!events[0]) continue;
      const span = { ...this.begin(id), start: events[0].at, events };
      this.emit(span, { operation: 'before_rollover', subject: undefined, attributes: {} });
    }
  }

  end(record: RunRecord, ending: Ending): void {
    for (const call of unsettled(record)) if (call.kind !== 'answer') this.endCall(record, call);
    this.endExchange(record, record.exchange.outcome ?? ending);
    if (!isConversation(record)) this.emit(this.run, describeAgent(this.around.agent, record, ending, 0));
  }

  private describeOpening(record: RunRecord): WithContent {
    const { agent } = this.around;
    if (record.settings.gate) return { ...describeAgent(agent, record, null, 0), content: () => ({}) };
    return { operation: 'conversation', subject: agent, attributes: { 'gen_ai.agent.name': agent } };
  }

  private takeOver(record: RunRecord): void {
    this.run.start = record.settings.startedAt;
    for (const call of unsettled(record)) {
      if (call.phase === 'judging') continue;
      const start = 'trial' in call ? (call.trial.askedAt ?? call.trial.judgedAt) : Date.now();
      const parent = this.taskOf(record, call) ?? RUN_SPAN;
      this.calls.set(call.position, { id: callSpan(call.position), parent, start, events: [] });
    }
  }

  private begin(parent: string, id = `${this.around.execution}/${++this.numbered}`): OpenSpan {
    return { id, parent, start: Date.now(), events: [] };
  }

  /** The main agent's span. An exchange gets one when something first happens in it. */
  private agentSpan(record: RunRecord): OpenSpan {
    if (!hasExchanges(record)) return this.run;
    this.exchange ??= { span: this.begin(RUN_SPAN), heard: record.conversation.length };
    return this.exchange.span;
  }

  private workingSpan(record: RunRecord): OpenSpan {
    return record.task ? this.spanOf(record, callAt(record, record.task.call)) : this.agentSpan(record);
  }

  private taskOf({ task }: RunRecord, { position }: CallRecord): string | undefined {
    return task && position >= task.afterCalls ? callSpan(task.call) : undefined;
  }

  /** An unknown write's span has ended, so what is found out later gets a child of it. */
  private spanOf(record: RunRecord, call: CallRecord): OpenSpan {
    const id = callSpan(call.position);
    const span =
      this.calls.get(call.position) ??
      (isSettled(call) ? this.begin(id) : this.begin(this.taskOf(record, call) ?? this.agentSpan(record).id, id));
    this.calls.set(call.position, span);
    return span;
  }

  private endCall(record: RunRecord, call: CallRecord): void {
    const span = this.spanOf(record, call);
    const described = describeCall([...record.settings.tools, ...this.around.tools], call);
    this.calls.delete(call.position);
    const attributes = { ...described.attributes, 'gen_ai.operation.name': undefined };
    const isResolution = span.id !== callSpan(call.position);
    this.emit(span, isResolution ? { ...described, operation: 'resolve', attributes } : described);
  }

  private emit(span: OpenSpan, { content, attributes, ...described }: WithContent): void {
    const all = { ...attributes, ...(this.around.content && content?.()) };
    this.around.emit({ ...span, ...described, attributes: all, end: Date.now() });
  }
}

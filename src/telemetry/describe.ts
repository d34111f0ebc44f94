// The names and attributes of spans. Those that begin with `gen_ai` are OpenTelemetry's GenAI conventions.

import { asText } from '../basics/json.js';
import { type CallRecord, isSettled, shownArgs, statusAtClose } from '../core/calls/call.js';
import { callAt, lookupOf, type RunRecord } from '../core/record/record.js';
import type { Fact, ScopeOutcome, Step } from '../format/facts.js';
import { cut } from '../format/limits.js';
import type { DeclaredTool } from '../format/messages.js';
import type { Attributes, Description, SpanEvent } from './span.js';

const textPart = (text: string) => ({ type: 'text', content: cut(text) });
const message = (role: string, text: string) => ({ role, parts: [textPart(text)] });

/** `heard` is how many texts the conversation had when the span began. */
export function describeAgent(name: string, record: RunRecord, outcome: ScopeOutcome | null, heard: number) {
  const prompts = record.conversation.slice(heard).filter(({ role, text }) => role === 'user' && text);
  const answer = record.exchange.outcome?.ended === 'answered' ? record.exchange.outcome.text : undefined;
  const attributes = {
    'gen_ai.operation.name': 'invoke_agent',
    'gen_ai.agent.name': name,
    'loop_veto.ended': outcome?.ended,
    'error.type': outcome?.ended === 'failed' ? outcome.error : undefined,
  };
  const content = () => ({
    'gen_ai.system_instructions': JSON.stringify([textPart(record.settings.instructions)]),
    'gen_ai.input.messages': JSON.stringify(prompts.map(({ role, text }) => message(role, text))),
    'gen_ai.output.messages': answer && JSON.stringify([{ ...message('assistant', answer), finish_reason: 'stop' }]),
  });
  return { operation: 'invoke_agent', subject: name, attributes, content };
}

/** A description, and what it gains if content is asked for. */
export type WithContent = Description & { content?(): Attributes };

export function describeCall(tools: readonly DeclaredTool[], call: CallRecord): WithContent {
  const status = statusAtClose(call);
  // The name of a tool that does not exist is whatever the model wrote.
  const subject = tools.some((tool) => tool.function.name === call.tool) ? call.tool : 'unknown';
  const isTask = call.kind === 'delegation';
  const operation = isTask ? 'invoke_agent' : 'execute_tool';
  const attributes = {
    'gen_ai.operation.name': operation,
    ...(isTask ? { 'gen_ai.agent.name': subject } : { 'gen_ai.tool.name': subject, 'gen_ai.tool.type': 'function' }),
    'gen_ai.tool.call.id': call.publicId,
    'loop_veto.call.status': status,
    'loop_veto.call.effect': call.plan?.effect,
    'error.type': status === 'failed' || status === 'unknown' || status === 'invalid' ? status : undefined,
  };
  const content = () => ({
    // A call can be skipped before the `mask` hooks have seen it.
    'gen_ai.tool.call.arguments': status === 'skipped' ? undefined : cut(JSON.stringify(shownArgs(call))),
    'gen_ai.tool.call.result': isSettled(call) && call.result !== null ? cut(asText(call.result)) : undefined,
  });
  return { operation, subject, attributes, content };
}

export type ModelStep = Step<'model' | 'compact' | 'diagnose' | 'lookup'>;

const PURPOSES = { model: 'turn', compact: 'summary', diagnose: 'diagnosis', lookup: 'question' };

function modelOf(record: RunRecord, step: ModelStep): string | undefined {
  if (step.step === 'compact') return step.model;
  if (step.step !== 'lookup') return record.task?.model ?? record.settings.model;
  const { request } = lookupOf(record);
  return (request.kind === 'model' ? request.model : undefined) ?? record.settings.model;
}

function errorOf(fact: Fact | undefined): string | undefined {
  if (!fact || fact.type === 'abandoned') return 'cancelled';
  if (fact.type === 'overflowed' || fact.type === 'rejected') return fact.type;
  const hasFailed = fact.type === 'found' ? fact.finding.outcome !== 'found' : 'error' in fact;
  return hasFailed || fact.type === 'closing' ? 'ModelError' : undefined;
}

/** `record` is the one from before the step, and `fact` the first that the step gave. */
export function describeModelCall(record: RunRecord, step: ModelStep, fact: Fact | undefined): Description {
  const source = fact?.type === 'found' ? fact.finding : fact?.type === 'abandoned' ? undefined : fact;
  const usage = source && 'usage' in source ? source.usage : undefined;
  const reply = fact?.type === 'replied' ? fact : undefined;
  const answeredBy = fact && 'model' in fact ? fact.model : undefined;
  const request = reply?.wire?.request;
  const attributes = {
    'gen_ai.operation.name': 'chat',
    'gen_ai.provider.name': request && request.api !== 'ai-sdk' ? 'openai' : (reply?.kind ?? 'unknown'),
    'gen_ai.response.model': answeredBy,
    'gen_ai.usage.input_tokens': usage?.input,
    'gen_ai.usage.output_tokens': usage?.output,
    'gen_ai.usage.cache_read.input_tokens': usage?.cached,
    'gen_ai.usage.reasoning.output_tokens': usage?.reasoning,
    'loop_veto.purpose': PURPOSES[step.step],
    'error.type': errorOf(fact),
  };
  return { operation: 'chat', subject: modelOf(record, step) ?? answeredBy, attributes, url: request?.url };
}

/** A hook writes its reason from what it judged, so a reason is content, and would give away what a mask hides. */
export function eventsOf(fact: Fact, after: RunRecord, at: number, content: boolean): SpanEvent[] {
  const event = (name: string, attributes: Attributes) => ({ name: `loop_veto.${name}`, at, attributes });
  if (fact.type === 'answered') return [event('approval', { 'loop_veto.approval.outcome': fact.answer.outcome })];
  if (fact.type === 'endorsed') return [event('approval', { 'loop_veto.approval.outcome': 'endorsed' })];
  if (!('hooks' in fact)) return [];
  const mayQuote = content && !('call' in fact && callAt(after, fact.call).masked !== undefined);
  return fact.hooks
    .filter(({ verdict }) => 'call' in fact || verdict !== 'allow')
    .map(({ by, when, verdict, veto, note }) =>
      event('verdict', {
        'loop_veto.hook.name': by,
        'loop_veto.hook.when': when,
        'loop_veto.verdict': verdict,
        'loop_veto.reason': mayQuote ? (veto ?? note ?? undefined) : undefined,
      }),
    );
}

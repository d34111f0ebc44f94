import { activityInfo } from '@temporalio/activity';
import type { InjectedSinks } from '@temporalio/worker';
import type { WorkflowInfo } from '@temporalio/workflow';
import type { ToolInput } from '../format/protocol.js';
import type { Sdk } from './sdk.js';
import { type Attributes, callSpan, type FinishedSpan, type SpanSinks } from './span.js';

/** The conventions' names for providers, by their domains. */
const PROVIDERS = {
  'openai.com': 'openai',
  'openai.azure.com': 'azure.ai.openai',
  'anthropic.com': 'anthropic',
  'generativelanguage.googleapis.com': 'gcp.gemini',
  'mistral.ai': 'mistral_ai',
  'deepseek.com': 'deepseek',
  'groq.com': 'groq',
  'x.ai': 'x_ai',
};

function serverOf(url: string | undefined): Attributes {
  if (!url || !URL.canParse(url)) return {};
  const { hostname, port, protocol } = new URL(url);
  const provider = Object.entries(PROVIDERS).find(([domain]) => `.${hostname}`.endsWith(`.${domain}`))?.[1];
  return {
    'server.address': hostname,
    'server.port': Number(port) || (protocol === 'http:' ? 80 : 443),
    ...(provider && { 'gen_ai.provider.name': provider }),
  };
}

const defined = (attributes: Attributes): Attributes =>
  Object.fromEntries(Object.entries(attributes).filter(([, value]) => value !== undefined));

/** Hands the SDK the spans that runs have finished. `modelOf` names the model of an agent whose run names none. */
export function spanSinks(sdk: Sdk, modelOf: (agent: string) => string | undefined): InjectedSinks<SpanSinks> {
  const { ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } = sdk.api;
  function fn({ workflowType: agent, workflowId }: WorkflowInfo, key: string, finished: FinishedSpan): void {
    const { id, parent, operation, start, end } = finished;
    const run = { key, agent };
    const isModelCall = operation === 'chat';
    const subject = finished.subject ?? (isModelCall ? modelOf(agent) : undefined);
    const attributes = defined({
      'gen_ai.conversation.id': workflowId,
      ...finished.attributes,
      ...(isModelCall && { 'gen_ai.request.model': subject, ...serverOf(finished.url) }),
    });
    const options = { kind: isModelCall ? SpanKind.CLIENT : SpanKind.INTERNAL, startTime: new Date(start), attributes };
    const context = parent ? trace.setSpanContext(ROOT_CONTEXT, sdk.spanContext(run, parent)) : ROOT_CONTEXT;
    const span = sdk.startSpan(run, id, subject ? `${operation} ${subject}` : operation, options, context);
    for (const event of finished.events) span.addEvent(event.name, defined(event.attributes), new Date(event.at));
    if (attributes['error.type']) span.setStatus({ code: SpanStatusCode.ERROR });
    span.end(new Date(end));
  }
  return { loopVetoSpans: { emit: { fn, callDuringReplay: false } } };
}

/**
 * Runs a tool under its call's span, so that the spans of its own work join the run's trace. The span that Temporal's
 * plugin has for the activity gets a link to the call.
 */
export function withinCall<T>(sdk: Sdk, { firstRunId: key, call }: ToolInput, work: () => T): T {
  // A hook's look-up is no call.
  if (call < 0) return work();
  const { context, trace } = sdk.api;
  const own = sdk.spanContext({ key, agent: activityInfo().workflowType ?? '' }, callSpan(call));
  trace.getActiveSpan()?.addLink?.({ context: own });
  return context.with(trace.setSpanContext(context.active(), own), work);
}

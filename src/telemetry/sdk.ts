// The app's OpenTelemetry SDK. Its API cannot give a span a chosen id, nor say whether a trace is sampled, and workers
// that share a run need both. So this leans on two fields of the SDK's tracer, which versions 1 and 2 both have.

import { hash } from 'node:crypto';
import type { Context, Sampler, Span, SpanContext, SpanOptions, Tracer } from '@opentelemetry/api';

type Api = typeof import('@opentelemetry/api');
type SdkTracer = Tracer & {
  _sampler: Sampler;
  _idGenerator: Record<'generateTraceId' | 'generateSpanId', () => string>;
};

const isSdkTracer = (tracer: Tracer): tracer is SdkTracer => '_sampler' in tracer && '_idGenerator' in tracer;

const OTHER_PROVIDER =
  "The registered tracer provider is not OpenTelemetry's own SDK, so runs are not traced. " +
  'Register that SDK, or give the worker `telemetry: false`.';

/** Undefined if no SDK is registered, or if the API, which is optional, is not even installed. */
export async function findSdk(): Promise<Sdk | undefined> {
  const api = await import('@opentelemetry/api').catch(() => undefined);
  if (!api) return undefined;
  const tracer = api.trace.getTracer('loop-veto');
  if (isSdkTracer(tracer)) return new Sdk(api, tracer);
  if (!(tracer instanceof api.ProxyTracer)) process.emitWarning(OTHER_PROVIDER, 'LoopVetoWarning');
  return undefined;
}

export interface TracedRun {
  key: string;
  agent: string;
}

const idsOf = ({ key }: TracedRun, span: string) => ({
  traceId: hash('sha256', key).slice(0, 32),
  spanId: hash('sha256', `${key}/${span}`).slice(0, 16),
});

export class Sdk {
  constructor(
    readonly api: Api,
    private readonly tracer: SdkTracer,
  ) {}

  /** The sampler is always asked about the run as a whole, so that a trace is kept or dropped in one piece. */
  spanContext(run: TracedRun, span: string): SpanContext {
    const { ROOT_CONTEXT, SamplingDecision, SpanKind, TraceFlags } = this.api;
    const ids = idsOf(run, span);
    const [name, about] = [`invoke_agent ${run.agent}`, { 'gen_ai.agent.name': run.agent }];
    const { decision } = this.tracer._sampler.shouldSample(
      ROOT_CONTEXT,
      ids.traceId,
      name,
      SpanKind.INTERNAL,
      about,
      [],
    );
    return {
      ...ids,
      traceFlags: decision === SamplingDecision.RECORD_AND_SAMPLED ? TraceFlags.SAMPLED : TraceFlags.NONE,
    };
  }

  startSpan(run: TracedRun, span: string, name: string, options: SpanOptions, parent: Context): Span {
    const { traceId, spanId } = idsOf(run, span);
    const { tracer } = this;
    const random = tracer._idGenerator;
    tracer._idGenerator = { generateTraceId: () => traceId, generateSpanId: () => spanId };
    try {
      return tracer.startSpan(name, options, parent);
    } finally {
      tracer._idGenerator = random;
    }
  }
}

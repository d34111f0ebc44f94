// What a worker and the runs in its sandbox tell each other about spans. None of it is stored.

/** The global in which a worker that has an SDK leaves its `TelemetryOptions` for the sandbox. */
export const TRACING = '__LOOP_VETO_TRACING__';

export interface TelemetryOptions {
  /**
   * Adds prompts, answers, arguments, results and reasons to spans, which no payload codec covers. Default: false.
   * They go in `gen_ai.system_instructions`, `gen_ai.input.messages` and `gen_ai.output.messages` (never the whole
   * transcript), `gen_ai.tool.call.arguments`, `gen_ai.tool.call.result` and `loop_veto.reason`. Long values are cut.
   */
  content?: boolean | undefined;
}

export type Attributes = Record<string, string | number | undefined>;

export interface SpanEvent {
  name: string;
  at: number;
  attributes: Attributes;
}

/** `id` names a span within its run, and every worker derives the same span id from it. Times are epoch milliseconds. */
export interface OpenSpan {
  id: string;
  parent: string | null;
  start: number;
  events: SpanEvent[];
}

export interface Description {
  operation: string;
  /** Follows the operation in the span's name. A model call has none if the run left its model to the worker. */
  subject: string | undefined;
  attributes: Attributes;
  /** Where a model call went. */
  url?: string | undefined;
}

export type FinishedSpan = OpenSpan & Description & { end: number };

/** `run` is the run's key, which it keeps through rollovers. */
export type SpanSinks = { loopVetoSpans: { emit(run: string, span: FinishedSpan): void } };

export const RUN_SPAN = 'run';
export const callSpan = (position: number): string => `call/${position}`;

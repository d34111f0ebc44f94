import type { CallStatus, Effect, Usage, VetoRecord } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import type { Unfinished } from '../core/result.js';
import type { Answer, Claim, Ended, FailureType, HookRecord, Question, Receipt } from '../format/facts.js';
import type { AssistantMessage, DeclaredTool, Message, Wire } from '../format/messages.js';
import type { Attempts } from '../history/timeline.js';

export type RunState = Ended | Unfinished | 'open';

/** `startMs` counts from the start of the run. */
export interface Span {
  startMs: number;
  durationMs: number;
}

/** Everything that a history says of a run. It grows with the conversation, and repeats no context. */
export interface Trace {
  id: string;
  runId: string;
  agent: string;
  ended: RunState;
  /** Why it ended without an answer, or why an open run is not moving. */
  reason: string | null;
  error: FailureType | null;
  output: string | null;
  /** ISO 8601. */
  startedAt: string;
  durationMs: number;
  /** Null until a model has replied. */
  kind: ModelKind | null;
  usage: Usage;
  context: Json;
  tools: readonly DeclaredTool[];
  messages: readonly Message[];
  vetoes: readonly VetoRecord[];
  turns: TurnTrace[];
}

export type ModelKind = 'scripted' | 'live';

export interface TurnTrace extends Span {
  turn: number;
  /** What the user said just before this turn, if anything. */
  said: string | null;
  usage: Usage;
  model: ModelTrace;
  /** The `reply` hooks. */
  hooks: HookRecord[];
  /** The build that ran them. */
  build: string | null;
  calls: CallTrace[];
}

export interface ModelTrace extends Span, Attempts {
  kind: ModelKind | null;
  /** The context that was sent: this many of the trace's `messages`, from the first. */
  context: number;
  /** As the model gave it, before any hook. Null if there was none. */
  reply: AssistantMessage | null;
  /** The last attempt's time on the wire, and the time that the activity spent besides. */
  providerMs: number | null;
  libraryMs: number | null;
  wire: (Pick<Wire, 'request' | 'response'> & { defaulted: string[] }) | null;
}

export interface CallTrace extends Span, Attempts {
  id: string;
  tool: string;
  effect: Effect | null;
  /** As the model wrote them. */
  asked: Json;
  /** As last judged, which is what a tool gets. */
  args: Json;
  status: CallStatus | 'pending' | 'waiting' | 'running';
  hooks: HookRecord[];
  /** Each time that hooks ran, with the build of the worker that ran them. */
  decisions: { decision: string; at: string; build: string | null }[];
  approvals: (Question & { answer: Answer | null; answeredAt: string | null })[];
  holds: (Claim & { receipt: Receipt; released: boolean })[];
  /** What the tool returned. Null if it returned nothing, or never ran. */
  dispatched: { value: Json } | null;
  /** What the tool threw, which the model may not have been told. */
  error: string | null;
  /** What the model read. */
  result: string | null;
}

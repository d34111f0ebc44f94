import type { CallStatus, VetoRecord } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import type { Unfinished } from '../core/result.js';
import type {
  ApprovalAnswer,
  Claim,
  Ended,
  FactOf,
  FailureType,
  HookRecord,
  Person,
  Question,
  Receipt,
} from '../format/facts.js';
import type { Finding, Lookup } from '../format/lookups.js';
import type { AssistantMessage, DeclaredTool, Message, Wire } from '../format/messages.js';
import type { Natives } from '../format/native.js';
import type { Resolution } from '../format/operations.js';
import type { Effect, Usage } from '../format/terms.js';
import type { Attempts } from '../history/timeline.js';

export type RunState = Ended | Unfinished | 'open';

/** `startMs` counts from the start of the run. */
export interface Span {
  startMs: number;
  durationMs: number;
}

/** Positions in a list, from the first up to but not including the second. */
export type Range = readonly [from: number, to: number];

/** What one agent read and wrote. */
export interface Messages {
  /** Each message once, oldest first. A summary is among them, and so are the messages that it replaced. */
  messages: readonly Message[];
  /** What only its own provider understands of a reply, by the position of its message. */
  native?: Natives;
}

/** Everything that a history says of a run. It grows with the conversation, and repeats no context. */
export interface Trace extends Messages {
  id: string;
  /** Of a run that rolled over, the latest execution. */
  runId: string;
  executions: number;
  /** Set if the run's first executions are past their retention, or were not given: how many, and their turns. */
  missing: { executions: number; turns: number } | null;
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
  user: string | null;
  tenant: string | null;
  tools: readonly DeclaredTool[];
  vetoes: readonly VetoRecord[];
  /** The vetoes that were of no call, each with its time. */
  stops: StopTrace[];
  /** Each request for a turn, a sub-agent's too. One that got no reply has the same number as the next. */
  turns: TurnTrace[];
  /** Each user message that `prompt` hooks judged. */
  prompts: PromptTrace[];
  summaries: SummaryTrace[];
  /** The calls that gave a sub-agent a task. They are in no turn's `calls`, where they would spoil a sum. */
  delegations: DelegationTrace[];
}

/** A user's message or a model's reply that was vetoed, or a token budget that was spent. `at` is ISO 8601. */
export interface StopTrace {
  at: string;
  kind: 'message' | 'reply' | 'tokens';
  vetoes: { rule: string; reason: string }[];
}

/** One try at compacting a transcript. */
export interface SummaryTrace extends Span {
  /** How many of the trace's `turns` came before it. */
  afterTurns: number;
  /** Set for a sub-agent's transcript: the position of its task in `delegations`. */
  delegation?: number;
  model: string | null;
  usage: Usage;
  /** The message that the model read in the place of `replaced` others. */
  text: string | null;
  replaced: number;
  /** Why the old turns stayed. This and `text` are both null for a try that was cut short or is under way. */
  error: string | null;
}

/** `tool` is the sub-agent's name, `messages` is its transcript, and `result` is what the main agent read. */
export interface DelegationTrace extends CallTrace, Messages {
  /** The reply that asked for it is the last of this many `turns`, and this many of that turn's `calls` came first. */
  afterTurns: number;
  afterCalls: number;
  /** The names of the tools that the sub-agent was offered. */
  tools: readonly string[];
  /** Null unless the sub-agent began and has ended. */
  ended: FactOf<'handedBack'>['ended'] | null;
}

/** `custom` is a `Model` that was written by hand, and whose request is therefore not recorded. */
export type ModelKind = 'scripted' | 'live' | 'custom' | 'gated';

/** What a rule asked for, and what it got. `finding` is null while the look-up is under way. */
export interface LookupTrace extends Span, Omit<Lookup, 'call'> {
  finding: Finding | null;
}

export interface PromptTrace {
  /** The number of the turn that follows the message, or would have. */
  turn: number;
  /** How many of the trace's `turns` came before it. */
  afterTurns: number;
  /** As the user wrote it, before any hook. */
  text: string;
  hooks: HookRecord[];
  lookups: LookupTrace[];
}

export interface TurnTrace extends Span {
  turn: number;
  /** Set for a sub-agent's turn: the position of its task in `delegations`. */
  delegation?: number;
  /** Set for a turn of a missing execution. It holds only the calls that were not over when that one ended. */
  missing?: true;
  /** What the user said just before this turn, if anything, as the hooks left it. */
  said: string | null;
  usage: Usage;
  model: ModelTrace;
  /** Whether the reply passed its hooks. One that was vetoed, cut off or never judged reached no user. */
  accepted: boolean;
  /** The `reply` hooks. */
  hooks: HookRecord[];
  lookups: LookupTrace[];
  /** The build that ran them. */
  build: string | null;
  calls: CallTrace[];
}

export interface ModelTrace extends Span, Attempts {
  kind: ModelKind | null;
  /** The model that answered. Null if it has no name, or none answered. */
  name: string | null;
  /** The models that a `fallback` tried first in the last attempt, and why each failed. */
  passedOver: { model: string; reason: string }[];
  /** How many messages were sent: the first of the trace's `messages`, or of the sub-agent's, unless `sent` is set. */
  context: number;
  /** Which of those messages were sent, once some have been replaced, as by a summary. */
  sent?: Range[];
  /** The position among them of the reply, as the hooks left it. */
  replyAt: number | null;
  /** As the model gave it, before any hook. Null if there was none. */
  reply: AssistantMessage | null;
  /** Set if the provider refused the request or the reply: what the run did about that, in words. */
  remedy?: string;
  /** Set if the provider refused: its words, which no hook sees. */
  refusal?: string;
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
  /** Set if `mask` hooks changed the arguments: each form that they changed, with what a shared page shows of it. */
  masked?: { args: Json; shown: Json }[];
  status: CallStatus | 'pending' | 'waiting' | 'running';
  hooks: HookRecord[];
  lookups: LookupTrace[];
  /** Why the call was sent back to be judged again, each time that it was paused or did not begin in time. */
  lapses: string[];
  /** The order of the call's look-ups, hooks, approvals, holds and lapses. The nth `hook` here is the nth of `hooks`. */
  sequence: { step: 'look-up' | 'hook' | 'approval' | 'hold' | 'lapsed'; at: string }[];
  /** Each time that hooks ran, with the build of the worker that ran them and how many of `hooks` they added. */
  decisions: { decision: string; at: string; build: string | null; hookCount: number }[];
  /** Each request. `endorsements` are the approvals that came before the answer that ended it. */
  approvals: (Question & {
    endorsements: (Person & { at: string })[];
    answer: ApprovalAnswer | null;
    answeredAt: string | null;
  })[];
  /** What people answered in a missing execution, which alone has the times. */
  earlierAnswers?: ApprovalAnswer[];
  /** For a write whose outcome was to come later: by when, and when it did. */
  later: { deadline: string; completedAt: string | null } | null;
  holds: (Claim & { receipt: Receipt; released: boolean })[];
  /** The key that the tool was given. Null for a call that was never cleared to run. */
  idempotencyKey: string | null;
  /** Whether the outcome was lost, and the tool's `reconcile` function then found it. */
  reconciled: boolean;
  /** What a person found out about an unknown call. A history file has it only if the run itself was told. */
  resolution: Resolution | null;
  /** What the tool returned. Null if it returned nothing, or never ran. */
  dispatched: { value: Json } | null;
  /** What the tool threw, which the model may not have been told. */
  error: string | null;
  /** What the model read. */
  result: string | null;
}

import type { z } from 'zod';
import type { Duration } from '../basics/duration.js';
import type { Json } from '../basics/json.js';
import type { Attachment } from '../format/messages.js';
import type { Effect, HookPoint, Usage, Utterance } from '../format/terms.js';
import type { Lock, Note, Replace, Reserve, Verdict, Veto } from './verdicts.js';

export interface Tool {
  /** What the model is told about the tool. */
  description: string;
  /**
   * A zod object that yields JSON and transforms nothing. A call is invalid if it has an argument that the schema does
   * not name (`z.looseObject` allows more), if `z.coerce` or `.catch()` would change a value's meaning, or if a number
   * cannot be held exactly. A null counts as absent where only absence is allowed. In a `z.union` of objects, put the
   * option with more keys first, since zod takes the first that fits. The model is not sent computed defaults or
   * patterns with look-arounds, but validation applies both.
   */
  input: z.ZodType<object>;
  /** Default: `'write'`, which is tried once. */
  effect?: Effect;
  /** For one attempt. Default: 1 minute, or 5 seconds for a `local` read. */
  timeout?: Duration;
  /** How often a read or an idempotent tool is tried. Default: 3. */
  attempts?: number;
  /** Runs a quick read as a local activity, which saves a round trip to the server. */
  local?: boolean;
  /** For a read: types and checks what `run.read` returns. JSON text is parsed where it expects no string. */
  output?: z.ZodType;
  /**
   * Whether the model is told of the tool and may call it: a boolean, or a function of the context that gives one.
   * Hooks can read the tool either way. Default: true. `defineAgent` gives the function its type.
   */
  offered?: unknown;
}

export type Tools = { readonly [name: string]: Tool };
export type ToolName<T extends Tools> = keyof T & string;
export type Args<T extends Tools, Name extends ToolName<T> = ToolName<T>> = z.output<T[Name]['input']>;

/** The names of the tools whose `effect` is `'read'`. */
export type ReadToolName<T extends Tools> = {
  [N in ToolName<T>]: 'effect' extends keyof T[N] ? ('read' extends T[N]['effect'] ? N : never) : never;
}[ToolName<T>];

/** What `run.read` returns for a tool. */
export type ReadResult<Read> = Read extends { output: infer Output extends z.ZodType }
  ? z.output<Output>
  : 'output' extends keyof Read
    ? unknown
    : Json;

/** A validated call. Checking `tool` narrows `args`. */
export type Call<T extends Tools = Tools, Name extends ToolName<T> = ToolName<T>> = {
  [N in Name]: { readonly tool: N; readonly args: Readonly<Args<T, N>> };
}[Name];

export type CallStatus = 'done' | 'failed' | 'unknown' | 'vetoed' | 'invalid' | 'skipped';

/** A call that was dispatched. A failed call's result is its message, and an unknown one's is null. */
export type FinishedCall<T extends Tools = Tools> = Call<T> & {
  readonly status: 'done' | 'failed' | 'unknown';
  readonly result: Json;
};

type Past<Status> = {
  readonly status: Status;
  /** As the `post` hooks left it. Null if there is none, or it was withheld. */
  readonly result: Json;
  readonly withheld: boolean;
  /** The people who approved it. */
  readonly approvedBy: readonly string[];
  /** Set once the result has been summarised away. A hook that then reads `result` cannot check its rule. */
  readonly summarised?: true;
  /** Set once a long run has dropped the largest of `args`. A hook that then reads one cannot check its rule. */
  readonly abridged?: true;
};

/** A call that may have taken effect. */
export type EffectCall<T extends Tools = Tools> = Call<T> & Past<'done' | 'running' | 'unknown'>;

/** A call as the model wrote it, which may fit no tool. */
export type UncheckedCall = { readonly tool: string; readonly args: Json };

export type PastCall<T extends Tools = Tools> =
  EffectCall<T> | (Call<T> & Past<'failed'>) | (UncheckedCall & Past<'vetoed' | 'invalid' | 'skipped'>);

/** A user's message. */
export interface Prompt {
  readonly text: string;
  readonly attachments: readonly Readonly<Attachment>[];
}

export interface AskModelOptions {
  prompt: string;
  /** An export of `model.ts`, or a name for the agent's provider. Default: the run's model. */
  model?: string | undefined;
}

export interface Reply {
  readonly text: string;
  readonly calls: readonly UncheckedCall[];
  /** Set when the hooks judge the typed answer of an agent with an `output`. `text` is then its JSON. */
  readonly object?: Json;
}

export interface VetoRecord {
  /** Null when a whole reply or a user's message was vetoed. */
  readonly tool: string | null;
  readonly when: HookPoint;
  readonly by: string;
  readonly reason: string;
}

/** All that a hook could count, so that it needs no state of its own. */
export interface Run<T extends Tools = Tools, Context = unknown> {
  /** The calls that may have taken effect. In `post` that includes this one. */
  readonly effects: readonly EffectCall<T>[];
  /** Every call decided so far. */
  readonly calls: readonly PastCall<T>[];
  readonly vetoes: readonly VetoRecord[];
  /** The calls and vetoes since the user's latest message. */
  readonly exchange: { readonly calls: readonly PastCall<T>[]; readonly vetoes: readonly VetoRecord[] };
  /**
   * After a deploy, a new field has its default and a tighter range changes nothing, here and in past calls. Reading a
   * stored field that no longer fits its schema in another way is a veto.
   */
  readonly context: Context;
  /** For whom the run acts, and to which tenant it belongs, if its starter said so. */
  readonly user: string | undefined;
  readonly tenant: string | undefined;
  /** What token budgets count: it has an estimate for each reply that was interrupted, and no shadowed question. */
  readonly usage: Usage;
  /** Counted from 1, over the whole conversation. */
  readonly turn: number;
  /** Milliseconds since the epoch, as is `startedAt`. It stands still while a call is judged. */
  readonly now: number;
  readonly startedAt: number;
  /** The conversation so far as hooks left it, without vetoed text or the message or reply that is being judged. */
  readonly messages: readonly Utterance[];
  /**
   * The result of one of the agent's read tools, fetched for this judgement. The hook is stopped, and run
   * again once the result is there. If the read fails or does not fit the tool's `output`, that is a veto.
   */
  read<Name extends ReadToolName<T>>(tool: Name, args: z.input<T[Name]['input']>): ReadResult<T[Name]>;
  /**
   * A model's answer, fetched as `read` fetches a result: a value of the `output` schema, or else text. The model is
   * asked once for each call and prompt, with three attempts.
   */
  askModel<Output extends z.ZodType>(options: AskModelOptions & { output: Output }): z.output<Output>;
  askModel(options: AskModelOptions): string;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook allows by returning nothing, and `undefined` would demand a `return`.
type Allow = void;

/** Synchronous and pure. Returns nothing to allow, or one verdict. */
export interface Hook<T extends Tools = Tools, Context = unknown> {
  name: string;
  /**
   * Set to false if `reply` need not see a text before the user does, so that the text can be streamed. In a
   * conversation, `reply` is then also called for replies that were cut off or refused.
   */
  holdsText?: boolean;
  /**
   * Set by `shadow`. What such a hook's questions to a model cost counts against no token budget. A guard that wraps a
   * hook must pass this on.
   */
  shadowed?: boolean;
  prompt?(prompt: Prompt, run: Run<T, Context>): Note | Replace<string> | Veto | Allow;
  pre?(call: Call<T>, run: Run<T, Context>): Verdict<Readonly<Args<T>>> | Lock | Allow;
  post?(call: FinishedCall<T>, run: Run<T, Context>): Note | Replace<Json> | Veto | Allow;
  reply?(reply: Reply, run: Run<T, Context>): Note | Replace<string> | Veto | Allow;
  /**
   * A call's arguments as a chat page and a shared trace page may show them. The tool, the approvers and the audit
   * get the real ones. It is also given the reason of each veto, before the model reads it. If it throws, nothing is shown.
   */
  mask?(value: Json): Json;
  /**
   * Prices tokens, for a budget shared between runs. Before each request to a model it is given an estimate, whose
   * price is held. Afterwards it is given what was used, which is booked in its place even if that passes `max`.
   * `ahead` comes with the estimate of the request's input: it is `run.usage` with that input added. A veto or a spent
   * budget ends the exchange, and so does a `stop` from the same hook's `reply`.
   */
  meter?(usage: Usage, context: Context, ahead?: Usage): Note | Reserve | Veto | Allow;
}

/** A hook made from the agent's tools. This shape lets TypeScript infer a guard's arguments from them. */
export type Guard<T extends Tools = Tools, Context = unknown> = (tools: T) => Hook<T, Context>;

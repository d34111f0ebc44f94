import type { z } from 'zod';
import type { Duration } from '../basics/duration.js';
import type { Json } from '../basics/json.js';
import type { Note, Replace, Verdict, Veto } from './verdicts.js';

/** What repeating a call would do, which decides whether it may be tried again. */
export type Effect = 'write' | 'idempotent' | 'read';

export interface Tool {
  /** What the model is told about the tool. */
  description: string;
  /** A zod object that yields JSON and transforms nothing. */
  input: z.ZodType<object>;
  /** Default: `'write'`, which is tried once. */
  effect?: Effect;
  /** For one attempt. Default: 1 minute, or 5 seconds for a `local` read. */
  timeout?: Duration;
  /** How often a read or an idempotent tool is tried. Default: 3. */
  attempts?: number;
  /** Runs a quick read as a local activity, which saves a round trip to the server. */
  local?: boolean;
}

export type Tools = { readonly [name: string]: Tool };
export type ToolName<T extends Tools> = keyof T & string;
export type Args<T extends Tools, Name extends ToolName<T> = ToolName<T>> = z.output<T[Name]['input']>;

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
};

/** A call that may have taken effect. */
export type EffectCall<T extends Tools = Tools> = Call<T> & Past<'done' | 'running' | 'unknown'>;

/** A call as the model wrote it, which may fit no tool. */
export type UncheckedCall = { readonly tool: string; readonly args: Json };

export type PastCall<T extends Tools = Tools> =
  EffectCall<T> | (Call<T> & Past<'failed'>) | (UncheckedCall & Past<'vetoed' | 'invalid' | 'skipped'>);

export interface Reply {
  readonly text: string;
  readonly calls: readonly UncheckedCall[];
}

/** Tokens. `cached` is a part of `input`, and `reasoning` a part of `output`. */
export interface Usage {
  readonly input: number;
  readonly output: number;
  readonly cached: number;
  readonly reasoning: number;
}

export type HookPoint = 'pre' | 'post' | 'reply';

export interface VetoRecord {
  /** Null when a whole reply was vetoed. */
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
  readonly context: Context;
  readonly usage: Usage;
  /** Counted from 1, over the whole conversation. */
  readonly turn: number;
  /** Milliseconds since the epoch, as is `startedAt`. */
  readonly now: number;
  readonly startedAt: number;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook allows by returning nothing, and `undefined` would demand a `return`.
type Allow = void;

/** Synchronous and pure. Returns nothing to allow, or one verdict. */
export interface Hook<T extends Tools = Tools, Context = unknown> {
  name: string;
  pre?(call: Call<T>, run: Run<T, Context>): Verdict<Readonly<Args<T>>> | Allow;
  post?(call: FinishedCall<T>, run: Run<T, Context>): Note | Replace<Json> | Veto | Allow;
  reply?(reply: Reply, run: Run<T, Context>): Note | Replace<string> | Veto | Allow;
}

/** A hook made from the agent's tools. This shape lets TypeScript infer a guard's arguments from them. */
export type Guard<T extends Tools = Tools, Context = unknown> = (tools: T) => Hook<T, Context>;

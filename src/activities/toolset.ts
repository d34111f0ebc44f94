import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import { checkAgent } from '../api/define-agent.js';
import type { Args, ToolName, Tools } from '../api/hook.js';
import { UsageError } from '../basics/errors.js';
import { checkOptions } from '../basics/options.js';
import type { UnknownWrite } from '../format/operations.js';
import type { ToolInput } from '../format/protocol.js';
import type { ApprovalRequest, ClosedRequest, Effect, Owner } from '../format/terms.js';
import { callKey, unknownId } from '../history/keys.js';

export interface ToolContext<Context = unknown> extends Owner {
  /** The call's id, which `complete` and `resolve` take. */
  id: string;
  /** The people who approved the call. */
  approvedBy: readonly string[];
  /** The run's id. */
  workflowId: string;
  /** The same for every attempt at one call, and different for every other call. */
  idempotencyKey: string;
  context: Context;
  effect: Effect;
  /** Aborts at the tool's timeout, when a read's run is cancelled, and when a shutdown runs out of time. */
  signal: AbortSignal;
}

/** What a function may have to do when its worker starts and stops, such as holding a connection. */
export interface Lifecycle {
  open?(): Promise<void>;
  close?(): Promise<void>;
}

/** A string goes to the model as it is, and any other result as JSON. */
export type ToolFunction<Input = never, Context = never> = Lifecycle &
  ((args: Input, context: ToolContext<Context>) => unknown);

export type ToolFunctions<T extends Tools, Context> = {
  [Name in ToolName<T>]: ToolFunction<Args<T, Name>, Context>;
};

/** Gives the function for any tool by its name, as `mcp()` does. */
export type ToolSource<Context = unknown> = (name: string) => ToolFunction<object, Context>;

export interface ToolsetOptions<T extends Tools = Tools, Context = unknown> {
  /** Tells people that a call waits for approval. Tried up to five times; the request stands if it fails. */
  onApprovalRequest?(request: ApprovalRequest): void | Promise<void>;
  /** Tells them that it no longer does. Tried for 30 seconds, and not called for a run that is terminated. */
  onApprovalClosed?(closed: ClosedRequest): void | Promise<void>;
  /** Tells people that a write's outcome was lost. The run waits for it: up to five attempts of 10 seconds each. */
  onUnknown?(write: UnknownWrite): void | Promise<void>;
  /**
   * For each tool, a function that looks up a call whose outcome was lost, by its `idempotencyKey`. What it returns
   * becomes the result of a call that is `done`. If it throws, or returns a falsy value or an empty list, the call
   * stays `unknown`, since a write that is not found may yet land.
   */
  reconcile?: { [Name in ToolName<T>]?: (args: Args<T, Name>, context: ToolContext<Context>) => unknown };
}

/** An agent with the functions that carry out its calls. */
export interface Toolset extends Omit<ToolsetOptions, 'reconcile'> {
  readonly agent: Agent;
  readonly functions: ReadonlyMap<string, ToolFunction<unknown, unknown>>;
  readonly reconcilers?: ReadonlyMap<string, ToolFunction<unknown, unknown>>;
}

/** Every copy of this package knows this mark, and another library's `ToolError` lacks it. */
const OURS = Symbol.for('loop-veto.ToolError');

/** Thrown by a tool to say that nothing happened. The call is `failed`, and the model reads the message. */
export class ToolError extends Error {
  override name = 'ToolError';
}
Object.defineProperty(ToolError.prototype, OURS, { value: true });

export const isToolError = (error: unknown): error is ToolError => OURS in Object(error);

/** Gives each of an agent's tools its function. These run on the worker and may do any I/O. */
export function defineTools<T extends Tools, Schema extends z.ZodType>(
  agent: Agent<T, Schema>,
  functions: NoInfer<ToolFunctions<T, z.output<Schema>>> | ToolSource<NoInfer<z.output<Schema>>>,
  options: NoInfer<ToolsetOptions<T, z.output<Schema>>> = {},
): Toolset {
  checkAgent('defineTools', agent);
  checkOptions('defineTools', options, ['onApprovalRequest', 'onApprovalClosed', 'onUnknown', 'reconcile']);
  const { reconcile = {}, ...callbacks } = options;
  const given = new Map<string, unknown>(
    typeof functions === 'function'
      ? Object.keys(agent.tools).map((name) => [name, functions(name)])
      : Object.entries(functions ?? {}),
  );
  const missing = Object.keys(agent.tools).filter((name) => typeof given.get(name) !== 'function');
  if (missing.length > 0) {
    throw new UsageError(`Agent ${agent.name} declares ${missing.join(', ')}, but defineTools got no function for it.`);
  }
  const stranger = [...given.keys()].find((name) => !Object.hasOwn(agent.tools, name));
  if (stranger !== undefined) {
    throw new UsageError(`defineTools got a function for ${stranger}, which agent ${agent.name} does not declare.`);
  }
  const reconcilers = new Map<string, unknown>(Object.entries(reconcile).filter(([, each]) => each !== undefined));
  for (const [name, each] of reconcilers) {
    if (typeof each === 'function' && given.has(name) && agent.tools[name]?.effect !== 'read') continue;
    throw new UsageError(`reconcile.${name} must be a function, for a tool of agent ${agent.name} that is not a read.`);
  }
  // A function only ever gets what its tool's schema accepted, so its types can be erased here.
  type Erased = Map<string, ToolFunction<unknown, unknown>>;
  return { ...callbacks, agent, functions: given as Erased, reconcilers: reconcilers as Erased };
}

export function toolContext(run: string, input: Omit<ToolInput, 'timeoutMs'>): Omit<ToolContext, 'signal'> {
  const { effect, user, tenant, approvedBy = [] } = input;
  const idempotencyKey = callKey(input);
  const context = input.context ?? undefined;
  return {
    id: unknownId(run, idempotencyKey),
    workflowId: run,
    idempotencyKey,
    context,
    effect,
    user,
    tenant,
    approvedBy,
  };
}

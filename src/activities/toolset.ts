import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import type { Args, Effect, ToolName, Tools } from '../api/hook.js';
import { UsageError } from '../basics/errors.js';
import type { ApprovalRequest } from '../core/approval.js';

export interface ToolContext<Context = unknown> {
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
export type ToolSource = (name: string) => ToolFunction<object, unknown>;

export interface ToolsetOptions {
  /** Tells people that a call waits for approval. Tried up to five times; the request stands if it fails. */
  onApprovalRequest?(request: ApprovalRequest): void | Promise<void>;
}

/** An agent with the functions that carry out its calls. */
export interface Toolset extends ToolsetOptions {
  readonly agent: Agent;
  readonly functions: ReadonlyMap<string, ToolFunction<unknown, unknown>>;
}

/** Thrown by a tool to say that nothing happened. The call is `failed`, and the model reads the message. */
export class ToolError extends Error {
  override name = 'ToolError';
}

/** By name, since a project can load both builds of this package. */
export const isToolError = (error: unknown): error is ToolError =>
  error instanceof ToolError || (error instanceof Error && error.name === 'ToolError');

/** Gives each of an agent's tools its function. These run on the worker and may do any I/O. */
export function defineTools<T extends Tools, Schema extends z.ZodType>(
  agent: Agent<T, Schema>,
  functions: NoInfer<ToolFunctions<T, z.output<Schema>>> | ToolSource,
  options: ToolsetOptions = {},
): Toolset {
  const given = new Map<string, unknown>(
    typeof functions === 'function'
      ? Object.keys(agent.tools).map((name) => [name, functions(name)])
      : Object.entries(functions),
  );
  const missing = Object.keys(agent.tools).filter((name) => typeof given.get(name) !== 'function');
  if (missing.length > 0) {
    throw new UsageError(`Agent ${agent.name} declares ${missing.join(', ')}, but defineTools got no function for it.`);
  }
  const stranger = [...given.keys()].find((name) => !Object.hasOwn(agent.tools, name));
  if (stranger !== undefined) {
    throw new UsageError(`defineTools got a function for ${stranger}, which agent ${agent.name} does not declare.`);
  }
  // A function only ever gets what its tool's schema accepted, so its types can be erased here.
  return { ...options, agent, functions: given as Map<string, ToolFunction<unknown, unknown>> };
}

import { distance } from 'fastest-levenshtein';
import { z } from 'zod';
import type { ToolFunction, ToolFunctions } from '../activities/toolset.js';
import { type Agent, checkAgent } from '../api/define-agent.js';
import type { Call, Tools } from '../api/hook.js';
import { parseOrRefuse } from '../api/schema.js';
import { type Duration, toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { asStored, type Json } from '../basics/json.js';
import { checkUnchecked, withoutTextHooks } from '../core/gate.js';
import { checkContext, ownerName } from '../core/input.js';

/**
 * A write that acted, whatever its run believes: its answer may be lost, or come `later()`. One that was tried again
 * under its idempotency key is there once.
 */
export type WorldEffect<T extends Tools = Tools, Context = unknown> = Call<T> & {
  /** `A`, `B` or `C`. */
  readonly run: string;
  readonly context: Context;
  readonly user: string | undefined;
  readonly tenant: string | undefined;
  /** In milliseconds since the epoch. Each try begins on 1 January 2030 in UTC. */
  readonly at: number;
  /** The people who approved the call. */
  readonly approvedBy: readonly string[];
};

export interface CheckOptions<T extends Tools = Tools, Schema extends z.ZodType = z.ZodType, World = unknown> {
  /** Makes the state that the tools read and change. It is called for each try, and must give a new, equal one. */
  world(): World;
  /** Fakes of the tools' functions. A tool that has none returns "ok". */
  tools(world: NoInfer<World>): NoInfer<Partial<ToolFunctions<T, z.output<Schema>>>>;
  /** What must always be true, by name. Each is tested whenever a fake has been called. */
  always: NoInfer<{
    readonly [name: string]: (world: World, effects: readonly WorldEffect<T, z.output<Schema>>[]) => boolean;
  }>;
  /** Who talks. Default: a few that fit the agent's schema. */
  contexts?: readonly NoInfer<z.input<Schema>>[] | undefined;
  /** For whom runs act, and in which tenants. Default: one user, and no tenant. */
  users?: readonly string[] | undefined;
  tenants?: readonly string[] | undefined;
  /** Who may answer requests, each with their roles. Default: the users and three others, who all have every role. */
  approvers?: { readonly [name: string]: readonly string[] } | undefined;
  /** What users say, as a first message or a later one. */
  prompts?: readonly string[] | undefined;
  /** Values that are worth trying, such as limits and ids. One in an object is tried first under its key. */
  values?: readonly Json[] | undefined;
  /** Checks the agent as it works behind a gate. These are the hooks whose `prompt`, `reply` and `meter` do not apply. */
  unchecked?: readonly string[] | undefined;
  /** Default: a random one. */
  seed?: number | undefined;
  /** The search ends after this many tries, or after this time. With neither, it takes 10 seconds. */
  tries?: number | undefined;
  for?: Duration | undefined;
  /** Called a few times a second. */
  onProgress?(tries: number): void;
}

/** What `check.ts` exports. */
export interface Check {
  readonly agent: Agent;
  readonly options: CheckOptions;
}

const aFunction = z.custom((value) => typeof value === 'function', 'must be a function');
const optionsSchema = z.strictObject({
  world: aFunction,
  tools: aFunction,
  always: z.record(z.string(), aFunction).refine((each) => Object.keys(each).length > 0, 'needs an invariant'),
  contexts: z.array(z.unknown()).min(1).optional(),
  users: z.array(ownerName).min(1).optional(),
  tenants: z.array(ownerName).min(1).optional(),
  approvers: z.record(ownerName, z.array(z.string())).optional(),
  prompts: z.array(z.string().regex(/\S/, 'must not be empty')).min(1).optional(),
  values: z.array(z.json()).optional(),
  unchecked: z.array(z.string()).optional(),
  seed: z.int32().optional(),
  tries: z.int().positive().optional(),
  for: z.union([z.string(), z.number()]).optional(),
  onProgress: aFunction.optional(),
});

/** Pairs an agent with what to check of it. Export the result from `check.ts`, and `loop-veto check` runs it. */
export function defineCheck<T extends Tools, Schema extends z.ZodType, World>(
  agent: Agent<T, Schema>,
  options: CheckOptions<T, Schema, World>,
): Check {
  checkAgent('A check', agent);
  parseOrRefuse('The check', optionsSchema, options);
  if (options.for !== undefined) toMs(options.for);
  for (const context of options.contexts ?? []) checkContext(agent, asStored(context ?? null) ?? undefined);
  if (options.unchecked) checkUnchecked(agent, options.unchecked);
  // The fakes and invariants only ever get what this agent's schemas accepted, so their types can be erased here.
  return { agent: options.unchecked ? withoutTextHooks(agent) : agent, options: options as unknown as CheckOptions };
}

/** A new world, with the fakes that work on it. */
export function newWorld({ agent, options }: Check) {
  const world = options.world();
  if (world instanceof Promise) throw new UsageError('`world` must give the world itself, and not a promise of it.');
  const fakes = new Map(Object.entries(options.tools(world) ?? {})) as Map<string, ToolFunction<unknown, unknown>>;
  // Fakes may be shared between agents, so a name that is no tool is refused only where it looks like a slip.
  const unfaked = Object.keys(agent.tools).filter((name) => !fakes.has(name));
  for (const name of [...fakes.keys()].filter((each) => !Object.hasOwn(agent.tools, each))) {
    const meant = unfaked.find((tool) => distance(tool.toLowerCase(), name.toLowerCase()) <= 2);
    if (meant) throw new UsageError(`The check has a fake for ${name}, which is no tool. Did you mean ${meant}?`);
  }
  return { world, fakes };
}

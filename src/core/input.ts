import { z } from 'zod';
import { type Agent, onVetoSchema } from '../api/define-agent.js';
import { parseOrRefuse, validate } from '../api/schema.js';
import type { OnVeto } from '../api/verdicts.js';
import { type Duration, toMs } from '../basics/duration.js';
import { messageOf, UsageError } from '../basics/errors.js';
import type { Json } from '../basics/json.js';
import { closing, type Fact, FORMAT } from '../format/facts.js';
import { cut, LIMITS, oversized } from '../format/limits.js';

/** The argument of an agent's workflow. `context` is required if the agent's schema requires it. */
export type RunInput<Context = unknown> = {
  prompt: string;
  /** The model's name, in place of the worker's default. */
  model?: string | undefined;
  onVeto?: OnVeto | undefined;
  maxTurns?: number | undefined;
  /** Keeps the run open for follow-up messages this long after each answer. */
  idle?: Duration | undefined;
} & (undefined extends Context ? { context?: Context } : { context: Context });

const userText = z.string().regex(/\S/, 'must not be empty');

const inputSchema = z.strictObject({
  prompt: userText,
  context: z.unknown().optional(),
  model: z.string().min(1).max(500).optional(),
  onVeto: onVetoSchema.optional(),
  maxTurns: z.int().positive().optional(),
  idle: z.union([z.string(), z.number()]).optional(),
});

function refuseOversized(what: string, value: unknown, bytes: number): void {
  const problem = oversized(what, value, bytes);
  if (problem) throw new UsageError(`${problem}.`);
}

export function checkMessage(text: unknown): string {
  refuseOversized('The message', text, LIMITS.promptBytes);
  return parseOrRefuse('The message', userText, text);
}

/** The checks that need no agent, which a client makes before it starts a run. */
export function checkInput(input: unknown) {
  const { idle, ...parsed } = parseOrRefuse("The run's input", inputSchema, input);
  refuseOversized('The prompt', parsed.prompt, LIMITS.promptBytes);
  refuseOversized('The context', parsed.context, LIMITS.contextBytes);
  return { ...parsed, idleMs: idle === undefined ? undefined : toMs(idle) };
}

export function checkContext(agent: Agent, context: unknown): Json {
  if (!agent.context) {
    if (context === undefined) return null;
    throw new UsageError(`Agent ${agent.name} takes no context. Declare a \`context\` schema, or pass none.`);
  }
  const parsed = validate(agent.context, context);
  if (parsed.ok) return parsed.value;
  throw new UsageError(`The context does not fit agent ${agent.name}: ${parsed.problem}`);
}

/** The first facts of a run. */
export function opening(agent: Agent, input: unknown, now: number): Fact[] {
  try {
    const { prompt, context, maxTurns = agent.maxTurns, ...options } = checkInput(input);
    const pinned = { instructions: agent.instructions, tools: agent.declared, maxTurns, startedAt: now };
    const settings = { ...pinned, ...options, context: checkContext(agent, context) };
    return [
      { type: 'started', format: FORMAT, settings },
      { type: 'said', text: prompt },
    ];
  } catch (error) {
    return [closing({ ended: 'failed', error: 'InvalidInput', reason: cut(messageOf(error)) })];
  }
}

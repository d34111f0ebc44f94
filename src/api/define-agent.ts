import { z } from 'zod';
import { toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import type { Plan } from '../format/facts.js';
import { LIMITS, oversized } from '../format/limits.js';
import type { DeclaredTool } from '../format/messages.js';
import type { Guard, Hook, Tool, Tools } from './hook.js';
import { parseOrRefuse, toJsonSchema } from './schema.js';
import type { OnVeto } from './verdicts.js';

export interface AgentDefinition<T extends Tools, Schema extends z.ZodType> {
  /** The workflow type and the default task queue. */
  name: string;
  /** The system message. */
  instructions: string;
  tools: T;
  /** What the caller knows and the model must not choose, such as a customer id. Never sent to the model. */
  context?: Schema;
  /** Run in order. The first veto ends the chain. */
  hooks?: readonly NoInfer<Hook<T, z.output<Schema>> | Guard<T, z.output<Schema>>>[];
  /** Default: `'continue'`. */
  onVeto?: OnVeto;
  /** Model calls for each user message. Default: 20. */
  maxTurns?: number;
}

export interface Agent<T extends Tools = Tools, Schema extends z.ZodType = z.ZodType> {
  readonly name: string;
  readonly instructions: string;
  readonly tools: T;
  /** The tools as the model sees them. */
  readonly declared: readonly DeclaredTool[];
  readonly context: Schema | undefined;
  readonly hooks: readonly Hook[];
  readonly onVeto: OnVeto;
  readonly maxTurns: number;
}

export const onVetoSchema = z.enum(['stop', 'continue']);

const NAME = /^[a-zA-Z][\w-]{0,63}$/;
const NAME_RULE = 'a letter, then up to 63 letters, digits, _ or -';
const callable = z.custom((value) => typeof value === 'function', 'must be a function').optional();

const definitionSchema = z.strictObject({
  name: z.string().regex(NAME, `must be ${NAME_RULE}`),
  instructions: z.string(),
  tools: z.record(
    z.string(),
    z.strictObject({
      description: z.string(),
      input: z.unknown(),
      effect: z.enum(['write', 'idempotent', 'read']).optional(),
      timeout: z.union([z.string(), z.number()]).optional(),
      attempts: z.int().min(1).max(100).optional(),
      local: z.boolean().optional(),
    }),
  ),
  context: z.unknown().optional(),
  hooks: z.array(z.unknown()).optional(),
  onVeto: onVetoSchema.optional(),
  maxTurns: z.int().positive().optional(),
});

const hooksSchema = z.array(
  z
    .strictObject({ name: z.string().min(1).max(100), pre: callable, post: callable, reply: callable })
    .refine((hook) => hook.pre ?? hook.post ?? hook.reply, 'needs a pre, post or reply function'),
);

/** How a call to this tool is carried out. */
export function planOf({ effect = 'write', local = false, timeout, attempts = 3 }: Tool): Plan {
  const timeoutMs = toMs(timeout ?? (local ? '5s' : '1m'));
  return { effect, timeoutMs, attempts: effect === 'write' ? 1 : attempts, local };
}

function declare(name: string, tool: Tool): DeclaredTool {
  // Temporal sends every activity that it does not know to one named `default`.
  if (!NAME.test(name) || name === 'default') {
    throw new UsageError(`"${name}" is no legal tool name. Use ${NAME_RULE}, other than "default".`);
  }
  const { effect } = planOf(tool);
  if (effect === 'write' && (tool.attempts ?? 1) > 1) {
    throw new UsageError(`Tool ${name} is a write, which is tried once. To retry it, make it 'idempotent'.`);
  }
  if (tool.local && effect !== 'read') {
    throw new UsageError(`Tool ${name} cannot be local: a local activity may run twice, so only a read can.`);
  }
  const parameters = toJsonSchema(`The input of tool ${name}`, tool.input);
  if (parameters.type !== 'object') throw new UsageError(`The input of tool ${name} must be a z.object().`);
  return { type: 'function', function: { name, description: tool.description, parameters } };
}

/** Checks an agent's definition. The module that calls this runs in the workflow sandbox, with no I/O. */
export function defineAgent<const T extends Tools, Schema extends z.ZodType = z.ZodUndefined>(
  definition: AgentDefinition<T, Schema>,
): Agent<T, Schema> {
  parseOrRefuse('The agent', definitionSchema, definition);
  const { name, instructions, tools, context, onVeto = 'continue', maxTurns = 20 } = definition;
  if (context) toJsonSchema('The context', context);

  const declared = Object.entries(tools).map(([toolName, tool]) => declare(toolName, tool));
  const tooLarge = oversized('The text of instructions and tools', [instructions, declared], LIMITS.promptBytes);
  if (tooLarge) throw new UsageError(`${tooLarge}.`);

  const hooks = (definition.hooks ?? []).map((hook) => (typeof hook === 'function' ? hook(tools) : hook));
  parseOrRefuse('The list of hooks', hooksSchema, hooks);
  const twin = hooks.find((hook, index) => hooks.findIndex((other) => other.name === hook.name) < index);
  if (twin) throw new UsageError(`Two hooks are named "${twin.name}". Give each a name of its own.`);

  // A hook only ever sees calls that these tools' schemas accepted, so its types can be erased here.
  return { name, instructions, tools, declared, context, hooks: hooks as Hook[], onVeto, maxTurns };
}

import { z } from 'zod';
import { toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import type { Plan } from '../format/facts.js';
import { LIMITS, oversized } from '../format/limits.js';
import type { DeclaredTool } from '../format/messages.js';
import type { OnVeto } from '../format/terms.js';
import type { Guard, Hook, Tool, ToolName, Tools } from './hook.js';
import { toJsonSchema } from './json-schema.js';
import { legalName, modelName, NAME, NAME_RULE } from './names.js';
import { parseOrRefuse } from './schema.js';
import { declareSubagents, type Subagent, subagentSchema } from './subagents.js';

/**
 * The same tools, with a typed `offered`. TypeScript infers nothing from an object while a function in it awaits
 * its parameter's type, unless it is matched field by field like this. The hooks need the tools' types by then.
 */
type WithOffered<T, Context> = {
  [Name in keyof T]: { [Field in keyof T[Name]]: T[Name][Field] } & {
    offered?: boolean | ((context: Context) => boolean);
  };
};

export interface CompactOptions {
  /** Old turns are summarised when the next request would have more tokens than this. */
  afterTokens?: number | undefined;
  /** Writes the summary: an export of `model.ts`, or a name for the agent's provider. Default: the run's model. */
  model?: string | undefined;
}

export interface AgentDefinition<
  T extends Tools,
  Schema extends z.ZodType,
  Output extends z.ZodType = z.ZodType,
  Instructions = string,
> {
  /** The workflow type and the default task queue. */
  name: string;
  /** The system message, or a function that makes it from a run's context. */
  instructions: Instructions;
  tools: T | WithOffered<T, z.output<Schema>>;
  /** What the caller knows and the model must not choose, such as a customer id. Never sent to the model. */
  context?: Schema;
  /**
   * A zod object that the answer must fit. The result then has it as a typed `object`. Prose or an answer that does not
   * fit goes back to the model, and each try is a turn. An answer in one reply with other calls stands only if they all
   * succeed, a sub-agent's included. It never reaches `pre`, `post`, `run.calls` or `run.effects`.
   */
  output?: Output;
  /** Run in order. The first veto ends the chain. */
  hooks?: readonly NoInfer<Hook<T, z.output<Schema>> | Guard<T, z.output<Schema>>>[];
  /** Default: `'continue'`. */
  onVeto?: OnVeto;
  /** Model calls for each user message. Default: 20. */
  maxTurns?: number;
  /** Streams a reply's text before the `reply` hooks have seen it. Default: false. */
  streamUnjudged?: boolean;
  /** Summarises old turns before the model's window is full, or with another model. Every run does so once it is full. */
  compact?: CompactOptions;
  /** The model is offered each as a tool `name({ task })`. Their calls pass the same hooks as its own. */
  subagents?: { readonly [name: string]: Subagent<NoInfer<ToolName<T>>> };
}

export interface Agent<
  T extends Tools = Tools,
  Schema extends z.ZodType = z.ZodType,
  Output extends z.ZodType = z.ZodType,
> {
  readonly name: string;
  /** Empty if the agent has `instructionsFor`. */
  readonly instructions: string;
  instructionsFor?(context: unknown): string;
  readonly tools: T;
  /** The tools as the model sees them, if they are offered to it. */
  readonly declared: readonly DeclaredTool[];
  readonly context: Schema | undefined;
  /** The answer's schema, and the tool as which it is offered to the model. */
  readonly output?: { readonly schema: Output; readonly tool: DeclaredTool } | undefined;
  readonly hooks: readonly Hook[];
  readonly onVeto: OnVeto;
  readonly maxTurns: number;
  readonly streamUnjudged?: boolean | undefined;
  readonly compact?: CompactOptions | undefined;
  /** Each sub-agent, with the tool as which it is offered to the model. */
  readonly subagents?: ReadonlyMap<string, Subagent & { readonly tool: DeclaredTool }> | undefined;
}

/** It goes by the shape, since an agent may come from another copy of this package. */
export function checkAgent(what: string, agent: Pick<Agent, 'declared'>): void {
  if (agent?.declared) return;
  throw new UsageError(`${what} needs the agent itself, as \`defineAgent\` gives it.`);
}

export const onVetoSchema = z.enum(['stop', 'continue']);

const aFunction = z.custom((value) => typeof value === 'function', 'must be a function');
const callable = aFunction.optional();

const definitionSchema = z.strictObject({
  name: legalName,
  instructions: z.union([z.string(), aFunction]),
  tools: z.record(
    z.string(),
    z.strictObject({
      description: z.string(),
      input: z.unknown(),
      effect: z.enum(['write', 'idempotent', 'read']).optional(),
      timeout: z.union([z.string(), z.number()]).optional(),
      attempts: z.int().min(1).max(100).optional(),
      local: z.boolean().optional(),
      output: z.custom((value) => value instanceof z.ZodType, 'must be a zod 4 schema').optional(),
      offered: z.union([z.boolean(), aFunction]).optional(),
    }),
  ),
  context: z.unknown().optional(),
  output: z.unknown().optional(),
  hooks: z.array(z.unknown()).optional(),
  onVeto: onVetoSchema.optional(),
  maxTurns: z.int().positive().optional(),
  streamUnjudged: z.boolean().optional(),
  compact: z.strictObject({ afterTokens: z.int().positive().optional(), model: modelName.optional() }).optional(),
  subagents: z.record(z.string(), subagentSchema).optional(),
});

const hooksSchema = z.array(
  z
    .strictObject({
      name: z.string().min(1).max(100),
      holdsText: z.boolean().optional(),
      shadowed: z.boolean().optional(),
      ...{ prompt: callable, pre: callable, post: callable, reply: callable, meter: callable, mask: callable },
    })
    .refine(
      ({ name, holdsText, shadowed, ...functions }) => Object.values(functions).some(Boolean),
      'needs a prompt, pre, post or reply function',
    ),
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
  if (tool.output && effect !== 'read') {
    throw new UsageError(`Tool ${name} has an \`output\`, which is for \`run.read\`. Give it \`effect: 'read'\`.`);
  }
  const parameters = toJsonSchema(`The input of tool ${name}`, tool.input);
  if (parameters.type !== 'object') throw new UsageError(`The input of tool ${name} must be a z.object().`);
  return { type: 'function', function: { name, description: tool.description, parameters } };
}

export const FINAL_ANSWER = 'final_answer';

/** The answer is one more tool and not a response format, because a format hides the tools on some providers. */
function declareOutput(schema: z.ZodType, tools: Tools): DeclaredTool {
  if (Object.hasOwn(tools, FINAL_ANSWER)) {
    throw new UsageError(`An agent with an \`output\` answers through the tool ${FINAL_ANSWER}. Rename yours.`);
  }
  const parameters = toJsonSchema('The output', schema);
  if (parameters.type !== 'object') throw new UsageError('The output must be a z.object().');
  const description = 'Gives your final answer. Always answer by calling this, once your other calls have succeeded.';
  return { type: 'function', function: { name: FINAL_ANSWER, description, parameters } };
}

/** Checks an agent's definition. The module that calls this runs in the workflow sandbox, with no I/O. */
export function defineAgent<
  const T extends Tools,
  Schema extends z.ZodType = z.ZodUndefined,
  Output extends z.ZodType = z.ZodType,
>(
  definition: AgentDefinition<T, Schema, Output, string | ((context: z.output<Schema>) => string)>,
): Agent<T, Schema, Output> {
  parseOrRefuse('The agent', definitionSchema, definition);
  const tools = definition.tools as T;
  const { name, instructions, context, onVeto = 'continue', maxTurns = 20, streamUnjudged, compact } = definition;
  if (context) toJsonSchema('The context', context);

  const declared = Object.entries(tools).map(([toolName, tool]) => declare(toolName, tool));
  const output = definition.output && { schema: definition.output, tool: declareOutput(definition.output, tools) };
  const taken = [...Object.keys(tools), FINAL_ANSWER];
  const subagents = definition.subagents && declareSubagents(definition.subagents, tools, taken);
  const tooLarge = oversized(
    'The text of instructions and tools',
    [instructions, declared, output?.tool, definition.subagents],
    LIMITS.promptBytes,
  );
  if (tooLarge) throw new UsageError(`${tooLarge}.`);

  const hooks = (definition.hooks ?? []).map((hook) => (typeof hook === 'function' ? hook(tools) : hook));
  parseOrRefuse('The list of hooks', hooksSchema, hooks);
  const twin = hooks.find((hook, index) => hooks.findIndex((other) => other.name === hook.name) < index);
  if (twin) throw new UsageError(`Two hooks are named "${twin.name}". Give each a name of its own.`);

  // A hook only ever sees calls that these tools' schemas accepted, so its types can be erased here.
  const system =
    typeof instructions === 'string' ? { instructions } : { instructions: '', instructionsFor: instructions };
  return {
    name,
    ...system,
    tools,
    declared,
    context,
    output,
    hooks: hooks as Hook[],
    onVeto,
    maxTurns,
    streamUnjudged,
    compact,
    subagents,
  };
}

import { z } from 'zod';
import { UsageError } from '../basics/errors.js';
import type { DeclaredTool } from '../format/messages.js';
import type { Tools } from './hook.js';
import { toJsonSchema } from './json-schema.js';
import { legalName, modelName } from './names.js';
import { parseOrRefuse } from './schema.js';

/** A second model conversation within a run. It reads its task and nothing else that was said. */
export interface Subagent<Name extends string = string> {
  /** What the main agent is told about it. */
  description: string;
  /** Its system message. */
  instructions: string;
  /** The agent's tools that it may call. */
  tools: readonly Name[];
  /** An export of `model.ts`, or a name for the agent's provider. Default: the run's model. */
  model?: string | undefined;
  /** Model calls for each task. They count towards the run's `maxTurns` too, which is the only cap by default. */
  maxTurns?: number | undefined;
}

export const subagentSchema = z.strictObject({
  description: z.string(),
  instructions: z.string(),
  tools: z.array(z.string()),
  model: modelName.optional(),
  maxTurns: z.int().positive().optional(),
});

export const taskSchema = z.object({
  task: z
    .string()
    .refine((text) => text.trim() !== '', 'must not be empty')
    .describe('What to do, with every fact that it takes. The conversation is not passed on.'),
});

/** `taken` are the names under which the model is offered something else. */
export function declareSubagents(subagents: Record<string, Subagent>, tools: Tools, taken: readonly string[]) {
  const parameters = toJsonSchema('The task', taskSchema);
  return new Map(
    Object.entries(subagents).map(([name, subagent]) => {
      parseOrRefuse(`The name of sub-agent "${name}"`, legalName, name);
      if (taken.includes(name)) throw new UsageError(`Sub-agent ${name} has the name of a tool. Rename one of them.`);
      const stranger = subagent.tools.find((tool) => !Object.hasOwn(tools, tool));
      if (stranger !== undefined) {
        throw new UsageError(`Sub-agent ${name} names "${stranger}", which is none of the agent's tools.`);
      }
      const tool: DeclaredTool = {
        type: 'function',
        function: { name, description: subagent.description, parameters },
      };
      return [name, { ...subagent, tool }];
    }),
  );
}

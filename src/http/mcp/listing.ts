import type { Tool, ToolAnnotations } from '@modelcontextprotocol/server';
import { type Agent, planOf } from '../../api/define-agent.js';
import { checkContext } from '../../core/input.js';
import { isOffered } from '../../core/offered.js';
import type { Effect } from '../../format/terms.js';

/** An effect does not say whether a write only adds, so each may destroy. */
const HINTS: Record<Effect, ToolAnnotations> = {
  read: { readOnlyHint: true, destructiveHint: false, idempotentHint: true },
  idempotent: { readOnlyHint: false, destructiveHint: true, idempotentHint: true },
  write: { readOnlyHint: false, destructiveHint: true, idempotentHint: false },
};

/** The tools that an agent offers in this context, as `tools/list` gives them. */
export function listTools(agent: Agent, given: unknown): Tool[] {
  const context = checkContext(agent, given);
  return agent.declared.flatMap(({ function: { name, description, parameters } }) => {
    const tool = agent.tools[name];
    if (!tool || !isOffered(tool, context)) return [];
    return {
      name,
      description,
      inputSchema: { ...parameters, type: 'object' },
      annotations: HINTS[planOf(tool).effect],
    };
  });
}

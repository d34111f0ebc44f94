import type { Agent } from '../api/define-agent.js';
import type { Tool } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import { callAt, type RunRecord } from './record/record.js';

/** Throws what the tool's own `offered` throws. Only an exact yes offers a tool. */
export function isOffered(tool: Tool | undefined, context: Json): boolean {
  const { offered = true } = tool ?? { offered: false };
  return (typeof offered === 'function' ? offered(context ?? undefined) : offered) === true;
}

/** The model may call what was declared to it when its run started, and is still on offer. */
export function toolOf(agent: Agent, record: RunRecord, name: string): Tool | undefined {
  const { settings } = record;
  // The caller of a gate declares today's tools to its own model.
  const isKnown = settings.gate || settings.tools.some((tool) => tool.function.name === name);
  const declared = isKnown && isWithinTask(agent, record, name);
  const tool = declared && Object.hasOwn(agent.tools, name) ? agent.tools[name] : undefined;
  try {
    return isOffered(tool, settings.context) ? tool : undefined;
  } catch {
    return undefined;
  }
}

/** A sub-agent has the tools that it was given with its task, less those that a deploy has taken from it since. */
function isWithinTask({ subagents }: Agent, record: RunRecord, name: string): boolean {
  const { task } = record;
  if (!task) return true;
  const today = subagents?.get(callAt(record, task.call).tool)?.tools ?? [];
  return task.tools.includes(name) && today.includes(name);
}

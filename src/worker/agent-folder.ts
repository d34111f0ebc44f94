import { existsSync } from 'node:fs';
import path from 'node:path';
import type { Toolset } from '../activities/toolset.js';
import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { loadAgentFile, loadDefault } from '../files/load-module.js';

/** A folder with an `agent.ts`, and the tools to run it with. */
export interface AgentFolder {
  dir: string;
  tools: Toolset;
}

export const agentFile = (dir: string): string => path.join(dir, 'agent.ts');

const has = (value: unknown, key: string) => typeof value === 'object' && value !== null && key in value;

export async function loadAgent(dir: string): Promise<Agent> {
  if (!existsSync(agentFile(dir))) {
    const problem = existsSync(dir) ? `${dir} holds no agent.ts` : `There is no folder ${dir}`;
    throw new UsageError(`${problem}. An agent is a folder with agent.ts and tools.ts; \`loop-veto init\` makes one.`);
  }
  const agent = await loadAgentFile(agentFile(dir));
  if (has(agent, 'declared')) return agent as Agent;
  throw new UsageError(`${agentFile(dir)} must \`export default defineAgent({ ... })\`.`);
}

export async function loadAgentFolder(dir: string): Promise<AgentFolder> {
  const agent = await loadAgent(dir);
  const file = path.join(dir, 'tools.ts');
  const loaded = await loadDefault(file);
  const tools = has(loaded, 'functions') ? (loaded as Toolset) : undefined;
  if (tools?.agent.name === agent.name) return { dir, tools };
  throw new UsageError(`${file} must \`export default defineTools(agent, { ... })\` for the agent beside it.`);
}

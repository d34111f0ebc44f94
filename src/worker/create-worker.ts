import { Worker, type WorkerOptions } from '@temporalio/worker';
import type { ModelChoice } from '../activities/index.js';
import { UsageError } from '../basics/errors.js';
import { type AgentFolder, loadAgentFolder } from './agent-folder.js';
import { bundleAgents } from './bundle.js';
import { agentsPlugin, sealFailures } from './plugin.js';

export interface AgentWorkerOptions
  extends Omit<WorkerOptions, 'taskQueue' | 'workflowsPath' | 'workflowBundle' | 'bundlerOptions'> {
  /** Agent folders, each with its own `tools.ts` or with other tools. */
  agents: readonly (string | AgentFolder)[];
  model: ModelChoice;
  /** Default: the agent's name. Several agents in one worker need it. */
  taskQueue?: string | undefined;
}

/** A Temporal worker for agent folders. Every other option goes to `Worker.create`. */
export async function createWorker({ agents, model, ...options }: AgentWorkerOptions): Promise<Worker> {
  const folders: AgentFolder[] = [];
  for (const agent of agents) folders.push(typeof agent === 'string' ? await loadAgentFolder(agent) : agent);
  const tools = folders.map((folder) => folder.tools);
  const taskQueue = options.taskQueue ?? (tools.length === 1 ? tools[0]?.agent.name : undefined);
  if (!taskQueue) throw new UsageError('A worker needs one agent, or a `taskQueue` for several to share.');

  const { workflowModules, ...interceptors } = options.interceptors ?? {};
  const { payloadConverterPath, failureConverterPath } = sealFailures(options.dataConverter) ?? {};
  const sandbox = { workflowInterceptorModules: workflowModules, payloadConverterPath, failureConverterPath };
  return Worker.create({
    // A cancellation reaches an activity only in the answer to a heartbeat.
    maxHeartbeatThrottleInterval: '2s',
    ...options,
    taskQueue,
    interceptors,
    workflowBundle: await bundleAgents(folders, sandbox),
    plugins: [...(options.plugins ?? []), agentsPlugin({ tools, model })],
  });
}

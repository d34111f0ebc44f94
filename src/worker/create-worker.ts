import { Worker, type WorkerOptions } from '@temporalio/worker';
import type { ModelChoice } from '../activities/index.js';
import { ModelCap } from '../activities/model-cap.js';
import { UsageError } from '../basics/errors.js';
import type { Model } from '../models/model.js';
import type { TextStream } from '../streams/text-stream.js';
import { type AgentFolder, loadAgentFolder } from './agent-folder.js';
import { bundleAgents } from './bundle.js';
import { modelOfFolder } from './folder-models.js';
import { cappedPlugin, sealFailures } from './plugin.js';

export interface AgentWorkerOptions
  extends Omit<WorkerOptions, 'taskQueue' | 'workflowsPath' | 'workflowBundle' | 'bundlerOptions'> {
  /** Agent folders, each with its own `tools.ts` or with other tools. */
  agents: readonly (string | AgentFolder)[];
  /** Default: the default export of each folder's `model.ts`. */
  model?: ModelChoice | undefined;
  /** Default: the agent's name. Several agents in one worker need it. */
  taskQueue?: string | undefined;
  /** Where the text of replies is published as it is written. Without one, no provider is asked for a stream. */
  stream?: TextStream | undefined;
  /** The most model calls at once, for a provider's rate limit. Others wait, and hold up no tool. Default: no cap. */
  maxConcurrentModelCalls?: number | undefined;
}

/** A Temporal worker for agent folders. Every other option goes to `Worker.create`. */
export async function createWorker({ maxConcurrentModelCalls, ...options }: AgentWorkerOptions): Promise<Worker> {
  return createCappedWorker(options, new ModelCap(maxConcurrentModelCalls));
}

/** Several workers may share the cap. */
export async function createCappedWorker(
  { agents, model, stream, ...options }: Omit<AgentWorkerOptions, 'maxConcurrentModelCalls'>,
  cap: ModelCap,
): Promise<Worker> {
  const folders: AgentFolder[] = [];
  for (const agent of agents) folders.push(typeof agent === 'string' ? await loadAgentFolder(agent) : agent);
  const tools = folders.map((folder) => folder.tools);
  const taskQueue = options.taskQueue ?? (tools.length === 1 ? tools[0]?.agent.name : undefined);
  if (!taskQueue) throw new UsageError('A worker needs one agent, or a `taskQueue` for several to share.');

  const models = new Map<string, Model>();
  for (const { dir, tools } of folders) {
    const { name } = tools.agent;
    models.set(name, await modelOfFolder(dir, typeof model === 'function' ? model(name) : model));
  }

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
    plugins: [
      ...(options.plugins ?? []),
      cappedPlugin({ tools, stream, model: (name) => models.get(name) as Model }, cap),
    ],
  });
}

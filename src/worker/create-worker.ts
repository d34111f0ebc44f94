import { Worker, type WorkerPlugin } from '@temporalio/worker';
import { ModelCap } from '../activities/model-cap.js';
import { UsageError } from '../basics/errors.js';
import type { Model } from '../models/model.js';
import { type AgentFolder, agentFile, loadAgentFolder } from './agent-folder.js';
import { bundleAgents } from './bundle.js';
import { modelOfFolder } from './folder-models.js';
import { cappedPlugin, sealFailures } from './plugin.js';
import { type AgentWorkerOptions, checkWorkerOptions } from './worker-options.js';

export type { AgentWorkerOptions };

/** A Temporal worker for agent folders. Every other option goes to `Worker.create`. */
export async function createWorker(given: AgentWorkerOptions): Promise<Worker> {
  checkWorkerOptions(given);
  const { maxConcurrentModelCalls, ...options } = given;
  return createCappedWorker(options, new ModelCap(maxConcurrentModelCalls));
}

/** Several workers may share the cap. */
export async function createCappedWorker(
  { agents, model, stream, telemetry, ...options }: Omit<AgentWorkerOptions, 'maxConcurrentModelCalls'>,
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

  const files = folders.map(({ dir }) => agentFile(dir)).join(' or ');
  return Worker.create({
    // A cancellation reaches an activity only in the answer to a heartbeat.
    maxHeartbeatThrottleInterval: '2s',
    ...options,
    taskQueue,
    plugins: [
      ...(options.plugins ?? []),
      bundlePlugin(folders),
      cappedPlugin({ tools, stream, telemetry, model: (name) => models.get(name) as Model }, cap, files),
    ],
  });
}

/** A plugin builds the bundle, so that it has the interceptors and converters which the plugins before it added. */
const bundlePlugin = (folders: readonly AgentFolder[]): WorkerPlugin => ({
  name: 'loop-veto-bundle',
  async configureWorker(options) {
    const { workflowModules, ...interceptors } = options.interceptors ?? {};
    const { payloadConverterPath, failureConverterPath } = sealFailures(options.dataConverter) ?? {};
    const workflowBundle = await bundleAgents(folders, {
      workflowInterceptorModules: workflowModules,
      payloadConverterPath,
      failureConverterPath,
      plugins: options.plugins,
    });
    return { ...options, interceptors, workflowBundle };
  },
});

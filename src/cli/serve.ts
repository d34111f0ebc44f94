import { UsageError } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import type { Model } from '../models/model.js';
import { type AgentFolder, loadAgentFolder } from '../worker/agent-folder.js';
import type { WorkerFlags } from './options.js';
import { tell } from './output.js';
import type { Server } from './server.js';
import { interrupted, type WorkerPlan, withWorkers } from './workers.js';

/** Serves agent folders until interrupted: each on its own queue, or all on the one that is named. */
export async function serve(
  dirs: string[],
  flags: WorkerFlags,
  modelFor: (dir: string) => Promise<Model>,
  alongside?: (client: AgentClient, server: Server, stop: Promise<void>) => Promise<void>,
): Promise<void> {
  const agents = new Map<string, { folder: AgentFolder; model: Model }>();
  for (const dir of dirs) {
    const folder = await loadAgentFolder(dir);
    const { name } = folder.tools.agent;
    if (agents.has(name))
      throw new UsageError(`${dir} and ${agents.get(name)?.folder.dir} both hold an agent named ${name}.`);
    agents.set(name, { folder, model: await modelFor(dir) });
  }
  const folders = [...agents.values()].map(({ folder }) => folder);
  const model = (name: string) => agents.get(name)?.model as Model;
  const plans: WorkerPlan[] = flags.taskQueue
    ? [{ agents: folders, model, taskQueue: flags.taskQueue }]
    : folders.map((folder) => ({ agents: [folder], model }));

  await withWorkers({ ...flags, staysUp: true }, plans, async (client, server) => {
    const { connection, ui } = server;
    const stop = interrupted('Stopping once the calls in flight have finished.');
    tell(`Serving ${[...agents.keys()].join(', ')} on ${connection.address}.${ui ? ` Web UI: ${ui}` : ''}`);
    await (alongside?.(client, server, stop) ?? stop);
  });
}

import {
  DefaultLogger,
  type LogEntry,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  type Worker,
} from '@temporalio/worker';
import { messageOf, UsageError } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import { oneLine } from '../trace/terminal.js';
import { type AgentWorkerOptions, createWorker } from '../worker/create-worker.js';
import type { WorkerFlags } from './options.js';
import { colors, tell } from './output.js';
import { connect, type Server, withServer } from './server.js';

export type WorkerPlan = Pick<AgentWorkerOptions, 'agents' | 'model' | 'taskQueue'>;

function logLine({ level, message, meta }: LogEntry): void {
  const about = [meta?.workflowId, meta?.activityType].filter(Boolean).join(' ');
  const cause = meta?.error ? `: ${messageOf(meta.error)}` : '';
  tell(colors.dim(oneLine(`${level.toLowerCase()} ${about} ${message}${cause}`, 500)));
}

/** Runs `use` while workers serve, and then lets them finish what they are doing. */
export function withWorkers<Result>(
  flags: WorkerFlags & { staysUp?: boolean; quiet?: boolean },
  plans: readonly WorkerPlan[],
  use: (client: AgentClient, server: Server) => Promise<Result>,
): Promise<Result> {
  Runtime.install({
    logger: new DefaultLogger(flags.quiet ? 'ERROR' : 'WARN', logLine),
    shutdownSignals: [],
    telemetryOptions: {
      logging: { filter: makeTelemetryFilterString({ core: 'ERROR', other: 'ERROR' }), forward: {} },
      ...(flags.metrics && { metrics: { prometheus: { bindAddress: flags.metrics } } }),
    },
  });
  return withServer(flags, async (server) => {
    const { connection, client } = await connect(server, () => NativeConnection.connect(server.connection));
    const shared = { connection, namespace: server.namespace, dataConverter: { payloadCodecs: server.payloadCodecs } };
    const workers: Worker[] = [];
    for (const plan of plans) workers.push(await createWorker({ ...shared, ...plan }).catch(explainSandbox));
    const running = workers.map((worker) => worker.run());
    try {
      const broken = Promise.race(running).then(() => Promise.reject(new Error('A worker stopped by itself.')));
      return await Promise.race([use(client, server), broken]);
    } finally {
      for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.allSettled(running);
    }
  });
}

function explainSandbox(error: unknown): never {
  if (!/ is not defined$/.test(messageOf(error))) throw error;
  throw new UsageError(`agent.ts runs in the workflow sandbox, where ${messageOf(error)}. Move that code to tools.ts.`);
}

/** Resolves at Ctrl-C or SIGTERM. A second one exits at once. */
export function interrupted(notice: string): Promise<void> {
  return new Promise((resolve) => {
    let seen = 0;
    const onSignal = () => {
      // `npm run` passes on the Ctrl-C that the terminal has already sent, so one press can arrive twice.
      if (seen && Date.now() - seen > 500) process.exit(130);
      if (!seen) tell(`${notice} Press Ctrl-C again to quit at once.`);
      seen ||= Date.now();
      resolve();
    };
    process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  });
}

import {
  DefaultLogger,
  type LogEntry,
  makeTelemetryFilterString,
  NativeConnection,
  Runtime,
  type Worker,
} from '@temporalio/worker';
import { ModelCap } from '../activities/model-cap.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { AgentClient } from '../client/agent-client.js';
import { oneLine } from '../trace/terminal.js';
import { type AgentWorkerOptions, createCappedWorker } from '../worker/create-worker.js';
import { FAILED_TO_LOAD } from '../workflows/sandbox/load.js';
import type { WorkerFlags } from './options.js';
import { colors, tell } from './output.js';
import { connect, type Server, withServer } from './server.js';

export type WorkerPlan = Pick<AgentWorkerOptions, 'agents' | 'model' | 'taskQueue' | 'stream'>;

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
    const { connection, temporal } = await connect(server, () => NativeConnection.connect(server.connection));
    const shared = { connection, namespace: server.namespace, dataConverter: server.dataConverter };
    const workers: Worker[] = [];
    const cap = new ModelCap(flags.maxConcurrentModelCalls);
    for (const plan of plans) workers.push(await createCappedWorker({ ...shared, ...plan }, cap).catch(explainSandbox));
    const running = workers.map((worker) => worker.run());
    try {
      const broken = Promise.race(running).then(() => Promise.reject(new Error('A worker stopped by itself.')));
      return await Promise.race([use(new AgentClient(temporal), server), broken]);
    } finally {
      for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
      await Promise.allSettled(running);
    }
  });
}

/** Only the message of an error leaves the sandbox's thread, so a mistake in agent.ts is known by its text. */
function explainSandbox(error: unknown): never {
  throw messageOf(error).includes(FAILED_TO_LOAD) ? new UsageError(messageOf(error)) : error;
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

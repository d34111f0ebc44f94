import type { TestWorkflowEnvironment } from '@temporalio/testing';
import { UsageError } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import type { AgentWorkerOptions } from '../worker/create-worker.js';

export interface AgentTestEnvironment {
  readonly client: AgentClient;
  /** Temporal's own environment. Its `sleep` skips time. */
  readonly temporal: TestWorkflowEnvironment;
  /** Runs `test` while a worker serves these agents. */
  withWorker<Result>(options: AgentWorkerOptions, test: () => Promise<Result>): Promise<Result>;
  teardown(): Promise<void>;
}

/**
 * A real server for whole runs. By default it is Temporal's time-skipping one: the program that
 * `TEMPORAL_TEST_SERVER_PATH` names, or else the one that the SDK downloads. Pass `existing` to use another server.
 */
export async function createTestEnvironment(existing?: TestWorkflowEnvironment): Promise<AgentTestEnvironment> {
  if (existing !== undefined && !existing?.nativeConnection) {
    throw new UsageError("createTestEnvironment takes no options, only a TestWorkflowEnvironment of Temporal's.");
  }
  // Loaded here, so that a test which only simulates does not wait for Temporal's native module.
  const [testing, { AgentClient }, { createWorker }] = await Promise.all([
    import('@temporalio/testing'),
    import('../client/agent-client.js'),
    import('../worker/create-worker.js'),
  ]);
  const path = process.env.TEMPORAL_TEST_SERVER_PATH;
  const server = path ? { executable: { type: 'existing-path', path } as const } : {};
  const temporal = existing ?? (await testing.TestWorkflowEnvironment.createTimeSkipping({ server }));
  return {
    client: new AgentClient(temporal.client),
    temporal,
    async withWorker(options, test) {
      const worker = await createWorker({
        connection: temporal.nativeConnection,
        namespace: temporal.namespace,
        ...options,
      });
      return worker.runUntil(test);
    },
    teardown: () => temporal.teardown(),
  };
}

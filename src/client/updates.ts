import { setTimeout } from 'node:timers/promises';
import { type Client, WorkflowNotFoundError, WorkflowUpdateFailedError } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import { messageOf, type UsageCode, UsageError } from '../basics/errors.js';
import { orRefuseAsJson } from '../basics/json.js';
import { LIMITS, storedSize } from '../format/limits.js';
import { REFUSAL, UPDATE } from '../format/protocol.js';
import { checkWorkflowId, describe } from '../history/describe.js';
import { fetchHistory } from '../history/fetch.js';
import { causedByStatus } from '../history/grpc.js';
import { locate } from '../history/locate.js';
import { isOpen, STATUS } from '../history/status.js';
import { PAUSED } from '../history/timeline.js';
import { toTrace } from '../trace/to-trace.js';
import { isRefusal, sendUpdate } from './send-update.js';

/** About half a minute's worth. */
const ROOM_TRIES = 40;

/** Sends an update to a run, and throws a `UsageError` that says why if the run does not take it. */
export async function update<Result>(client: Client, id: string, name: string, args: unknown[]) {
  checkWorkflowId(id);
  const bytes = orRefuseAsJson(`What is sent to run ${id}`, () => storedSize(args));
  if (bytes > LIMITS.smallUpdateBytes) await makeRoom(client, id);
  return send<Result>(client, id, name, args);
}

/** Waits until the run has room for a large update. Many at once would make the server terminate it. */
async function makeRoom(client: Client, id: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      return await send(client, id, UPDATE.makeRoom, []);
    } catch (error) {
      if (tries === ROOM_TRIES || !(error instanceof UsageError && error.code === 'busy')) throw error;
      await setTimeout(Math.min(1000, 50 * tries));
    }
  }
}

async function send<Result>(client: Client, id: string, name: string, args: unknown[]): Promise<Result> {
  try {
    return await sendUpdate<Result>(client, id, name, args);
  } catch (error) {
    if (error instanceof WorkflowUpdateFailedError) throw refusalIn(error.cause);
    if (error instanceof WorkflowNotFoundError) {
      // Somebody else may have started the run just after the server looked for it.
      if (isOpen((await describe(client, id)).workflowExecutionInfo)) return send(client, id, name, args);
      throw await whyClosed(client, id);
    }
    if (causedByStatus(error, 'RESOURCE_EXHAUSTED'))
      throw new UsageError(`Run ${id} is busy. Try again.`, { code: 'busy', cause: error });
    if (isRefusal(error) && (await describe(client, id)).workflowExecutionInfo?.status === STATUS.Paused) {
      throw new UsageError(`Run ${id} takes no message or answer: ${PAUSED}.`, { code: 'busy' });
    }
    throw error;
  }
}

function refusalIn(cause: unknown): UsageError {
  const message = messageOf(cause);
  if (cause instanceof ApplicationFailure && cause.type === REFUSAL) {
    return new UsageError(message, { code: (cause.details?.[0] ?? undefined) as UsageCode | undefined });
  }
  // The server's word for an update that was accepted, but whose workflow was terminated before it returned.
  return new UsageError(message, { code: message.includes('Workflow completed before') ? 'closed' : undefined, cause });
}

/** Says how a run ended. It throws for an unknown id or another kind of workflow. */
export async function whyClosed(client: Client, id: string): Promise<UsageError> {
  const { ended, reason } = toTrace(await fetchHistory(client, id, await locate(client, id, 'begun')));
  return new UsageError(`Run ${id} is closed: it ended ${ended}${reason ? ` (${reason})` : ''}.`, { code: 'closed' });
}

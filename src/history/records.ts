// A pause or an unknown write is stored as a workflow that never runs, so it needs no worker and no export.
// Starting the workflow opens the record, with its value in the memo. Terminating it closes the record, and the
// server lets only one caller do that. An open workflow is kept whatever the namespace's retention is.
import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { encodeToPayloadsWithContext } from '@temporalio/common/lib/internal-non-workflow/index.js';
import { TEN_YEARS } from '../basics/duration.js';
import { describeIfAny, type WorkflowInfo } from './describe.js';
import { fetchHistory, memoField } from './fetch.js';
import { hasStatus } from './grpc.js';
import { timeOf, valueIn } from './history.js';
import { isOpen } from './status.js';

export const RECORD_TYPE = { pause: 'loopVetoPause', unknown: 'loopVetoUnknown' } as const;
const RECORD_MEMO = 'loopVetoRecord';
const UNSERVED_QUEUE = 'loop-veto-records';

export interface StoredRecord<Value, Closing> {
  id: string;
  runId: string;
  value: Value;
  /** `closing` is absent if the workflow was terminated from outside loop-veto, by the client named `identity`. */
  closed?: { at: string; identity: string; closing?: (Closing & { request: string }) | undefined };
}

/** False if the id is taken: by an open record, or for an unknown write by any. */
export async function openRecord(client: Client, kind: keyof typeof RECORD_TYPE, id: string, value: object) {
  try {
    await client.workflow.start(RECORD_TYPE[kind], {
      workflowId: id,
      taskQueue: UNSERVED_QUEUE,
      // With the delay, no task waits for a worker. Such a task would also stop the time-skipping server's clock.
      startDelay: TEN_YEARS,
      workflowIdReusePolicy: kind === 'pause' ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
      memo: { [RECORD_MEMO]: value },
      staticDetails: 'This is a record that loop-veto keeps. It needs no worker. Close it with `resume` or `resolve`.',
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/** The value of a record that was listed or described. Call it once for each `info`, which it decodes in place. */
export const recordValue = <Value>(client: Client, info: WorkflowInfo) => memoField<Value>(client, info, RECORD_MEMO);

export async function readRecord<Value, Closing>(
  client: Client,
  id: string,
  execution?: string,
): Promise<StoredRecord<Value, Closing> | undefined> {
  const info = (await describeIfAny(client, id, execution))?.workflowExecutionInfo;
  const value = await recordValue<Value>(client, info);
  if (value === undefined) return undefined;
  const runId = info?.execution?.runId ?? '';
  if (isOpen(info)) return { id, runId, value };
  const last = (await fetchHistory(client, id, runId)).events?.at(-1) ?? {};
  const { identity, details } = last.workflowExecutionTerminatedEventAttributes ?? {};
  const closing = valueIn<Closing & { request: string }>(details?.payloads?.[0]);
  return { id, runId, value, closed: { at: new Date(timeOf(last)).toISOString(), identity: identity ?? '', closing } };
}

/** Closes a record, and says whether this caller was the one who did. */
export async function closeRecord(client: Client, { id, runId }: { id: string; runId?: string }, closing: object) {
  const { namespace, identity, loadedDataConverter } = client.options;
  const request = randomUUID();
  const context = { type: 'workflow', namespace, workflowId: id } as const;
  // The closing names a person, so it goes in the details, which a codec covers, and not in the reason.
  const payloads = await encodeToPayloadsWithContext(loadedDataConverter, context, [{ ...closing, request }]);
  await client.workflowService
    .terminateWorkflowExecution({
      ...{ namespace, identity, workflowExecution: { workflowId: id, runId } },
      ...{ reason: 'closed by loop-veto', details: { payloads } },
    })
    .catch((error: unknown) => {
      if (!hasStatus(error, 'NOT_FOUND')) throw error;
    });
  // A request that the connection sent twice is refused the second time, so only the stored closing can tell.
  return (await readRecord(client, id, runId))?.closed?.closing?.request === request;
}

/** Neither an agent's name nor a tool's can hold a slash. */
export const pauseId = (agent: string, tool: string | null): string =>
  `loop-veto-pause/${agent}${tool === null ? '' : `/${tool}`}`;

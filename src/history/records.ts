// A pause, an unknown write or an erasure is stored as a workflow that never runs, so it needs no worker and no export.
// Starting the workflow opens the record, with its value in the memo or, if that is large, in the input. Terminating
// it closes the record, and the server lets only one caller do that. An open workflow is kept whatever the
// namespace's retention is.

import { randomUUID } from 'node:crypto';
import { type Client, WorkflowExecutionAlreadyStartedError } from '@temporalio/client';
import { TEN_YEARS } from '../basics/duration.js';
import { LIMITS, storedSize } from '../format/limits.js';
import type { Erasure, Pause, StoredUnknown } from '../format/operations.js';
import { OWNER_MEMO } from '../format/protocol.js';
import type { Owner } from '../format/terms.js';
import { describe, describeIfAny, explain, type WorkflowInfo } from './describe.js';
import { decoderFor, eventsOf, memoField } from './fetch.js';
import { hasStatus } from './grpc.js';
import { type HistoryEvent, timeOf, valueIn } from './history.js';
import { isOpen } from './status.js';
import { encodeToPayloadsWithContext, msToTs } from './temporal-internals.js';
import { whyUnreadable } from './unreadable.js';

export const RECORD_TYPE = { pause: 'loopVetoPause', unknown: 'loopVetoUnknown', erasure: 'loopVetoErasure' } as const;
export const isRecord = (info: WorkflowInfo): boolean =>
  Object.values<string>(RECORD_TYPE).includes(info?.type?.name ?? '');
const RECORD_MEMO = 'loopVetoRecord';
const UNSERVED_QUEUE = 'loop-veto-records';
const CLOSED_BY_US = 'closed by loop-veto';
const ONLY_CLOSE_EVENT = 2;

export interface StoredRecord<Value, Closing> {
  id: string;
  runId: string;
  value: Value;
  /** `closing` is absent if the workflow was terminated from outside loop-veto. */
  closed?: { at: string; closing?: (Closing & { request: string }) | undefined };
}

/** False if the id is taken: by an open record, or for an unknown write by any. */
export async function openRecord(
  client: Client,
  kind: keyof typeof RECORD_TYPE,
  id: string,
  value: Pause | StoredUnknown | Erasure,
) {
  const { user, tenant } = 'write' in value ? value.write : ({} as Owner);
  const isSmall = storedSize(value) <= LIMITS.memoBytes;
  try {
    await client.workflow.start(RECORD_TYPE[kind], {
      workflowId: id,
      taskQueue: UNSERVED_QUEUE,
      // With the delay, no task waits for a worker. Such a task would also stop the time-skipping server's clock.
      startDelay: TEN_YEARS,
      workflowIdReusePolicy: kind === 'pause' ? 'ALLOW_DUPLICATE' : 'REJECT_DUPLICATE',
      memo: { ...(isSmall && { [RECORD_MEMO]: value }), ...((user || tenant) && { [OWNER_MEMO]: { user, tenant } }) },
      args: isSmall ? [] : [value],
      staticDetails: 'This is a record that loop-veto keeps. It needs no worker. Close it with `resume` or `resolve`.',
    });
    return true;
  } catch (error) {
    if (error instanceof WorkflowExecutionAlreadyStartedError) return false;
    throw error;
  }
}

/**
 * Opens a copy of a record that was terminated from outside. The server takes a request id that began the latest
 * execution as a repeat, so a caller who comes late does not reopen a copy that has been closed.
 */
export async function reopenRecord(client: Client, { id, runId }: { id: string; runId: string }): Promise<void> {
  const { namespace, identity } = client.options;
  const { workflowExecutionInfo: info, executionConfig } = await describe(client, id, runId);
  const { history } = await client.workflowService.getWorkflowExecutionHistory({
    namespace,
    execution: { workflowId: id, runId },
  });
  await client.workflowService
    .startWorkflowExecution({
      ...{ namespace, identity, workflowId: id, requestId: runId, workflowType: info?.type, memo: info?.memo },
      ...{ taskQueue: { name: UNSERVED_QUEUE }, workflowStartDelay: msToTs(TEN_YEARS) },
      userMetadata: executionConfig?.userMetadata,
      input: history?.events?.[0]?.workflowExecutionStartedEventAttributes?.input,
    })
    .catch((error: unknown) => {
      if (!hasStatus(error, 'ALREADY_EXISTS')) throw error;
    });
}

/** The value of a record that was listed or described. Call it once for each `info`, which it decodes in place. */
export async function recordValue<Value>(client: Client, info: WorkflowInfo): Promise<Value | undefined> {
  const { workflowId, runId } = info?.execution ?? {};
  if (!workflowId || !runId || info?.memo?.fields?.[RECORD_MEMO]) return memoField<Value>(client, info, RECORD_MEMO);
  for await (const event of eventsOf(client, workflowId, { runId, shortPages: true })) {
    return valueIn<Value>(event.workflowExecutionStartedEventAttributes?.input?.payloads?.[0]);
  }
  return undefined;
}

/** The event that closed a record, still encoded. Empty while the record is open. */
async function closeEventOf(client: Client, id: string, runId: string | undefined): Promise<HistoryEvent> {
  const { history } = await client.workflowService
    .getWorkflowExecutionHistory({
      ...{ namespace: client.options.namespace, execution: { workflowId: id, runId } },
      historyEventFilterType: ONLY_CLOSE_EVENT,
    })
    .catch(explain(client, id));
  return history?.events?.at(-1) ?? {};
}

/** Anybody can give details when terminating a workflow, so those count only beside our own reason. */
const closingPayload = ({ workflowExecutionTerminatedEventAttributes: terminated }: HistoryEvent) =>
  terminated?.reason === CLOSED_BY_US ? terminated.details?.payloads?.[0] : undefined;

/** Whether `closeRecord` closed this execution. It decodes nothing. */
export const isClosedByUs = async (client: Client, id: string, runId: string): Promise<boolean> =>
  closingPayload(await closeEventOf(client, id, runId)) !== undefined;

async function howClosed<Closing>(client: Client, id: string, runId: string | undefined) {
  const event = await closeEventOf(client, id, runId);
  const payload = closingPayload(event);
  await decoderFor(client, id).part(payload);
  return { at: new Date(timeOf(event)).toISOString(), closing: valueIn<Closing & { request: string }>(payload) };
}

export async function readRecord<Value, Closing>(
  client: Client,
  id: string,
  execution?: string,
): Promise<StoredRecord<Value, Closing> | undefined> {
  const info = (await describeIfAny(client, id, execution))?.workflowExecutionInfo;
  const value = await recordValue<Value>(client, info);
  if (value === undefined) return undefined;
  const runId = info?.execution?.runId ?? '';
  return isOpen(info)
    ? { id, runId, value }
    : { id, runId, value, closed: await howClosed<Closing>(client, id, runId) };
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
      ...{ reason: CLOSED_BY_US, details: { payloads } },
    })
    .catch((error: unknown) => {
      if (!hasStatus(error, 'NOT_FOUND')) throw error;
    });
  // A request that the connection sent twice is refused the second time, so only the stored closing can tell.
  // Another caller's may be under another codec.
  const closed = await howClosed(client, id, runId).catch((error: unknown) => void whyUnreadable(error));
  return closed?.closing?.request === request;
}

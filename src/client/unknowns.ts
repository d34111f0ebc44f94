// Finds and resolves the writes whose outcome was lost.

import { type Client, WorkflowNotFoundError } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import type { HoldRequest } from '../budgets/ledger.js';
import { personName } from '../core/calls/approval.js';
import type { Terms } from '../format/facts.js';
import {
  type CompletedSignal,
  HAPPENED_SIGNAL,
  RESOLVED_SIGNAL,
  type Resolution,
  type ResolvedSignal,
  type StoredUnknown,
  type UnknownWrite,
} from '../format/operations.js';
import { RELEASE_SIGNAL } from '../format/protocol.js';
import { describeIfAny, unlessGone } from '../history/describe.js';
import { fetchHistory } from '../history/fetch.js';
import { causedByStatus, hasStatus } from '../history/grpc.js';
import { holdId, ledgerId, unknownId } from '../history/keys.js';
import { closeRecord, isClosedByUs, openRecord, RECORD_TYPE, recordValue, reopenRecord } from '../history/records.js';
import { isOpen } from '../history/status.js';
import { stateOfUnknown, type UnknownState, unknownRecordId, unknownsIn } from '../history/unknown-writes.js';
import { leaveOut, type OnUnreadable } from '../history/unreadable.js';
import type { Trace } from '../trace/types.js';
import { executions, listMemos } from './listing.js';
import { readAll } from './read-all.js';
import { beyondRetention } from './retention.js';

export type ResolveOptions = Omit<Resolution, 'at'>;

const findingSchema = z.strictObject({ happened: z.boolean(), by: personName });

/** The keys of resolved writes, and the run ids of closed runs with no unknown write. Neither can change. */
const settled = new LRUCache<string, true>({ maxSize: 100_000, sizeCalculation: () => 1 });

/** A run that was terminated or timed out had no chance to put its writes on record. */
async function* runsCutOff(client: Client, agent?: string) {
  for (const ended of ['terminated', 'timed_out'] as const) {
    for await (const { run } of listMemos(client, { agent, ended })) yield run;
  }
}

export async function listUnknowns(
  client: Client,
  agent: string | undefined,
  onUnreadable: OnUnreadable,
): Promise<UnknownWrite[]> {
  const inRuns = readAll(runsCutOff(client, agent), async ({ id, runId }) => {
    const found = settled.has(runId) ? [] : await inRun(client, id, runId).catch(leaveOut(id, onUnreadable));
    if (found?.length === 0) settled.set(runId, true);
    return found;
  });
  const onRecord = readAll(executions(client, [`WorkflowType = '${RECORD_TYPE.unknown}'`]), (info) => {
    const [id, runId] = [info.execution?.workflowId ?? '', info.execution?.runId ?? ''];
    const unlessResolved = async (error: unknown) =>
      !isOpen(info) && (await isClosedByUs(client, id, runId)) ? undefined : Promise.reject(error);
    return recordValue<StoredUnknown>(client, info)
      .catch(unlessResolved)
      .catch(unlessGone)
      .catch(leaveOut(id, onUnreadable));
  });
  const found = await Promise.all([inRuns, onRecord]);

  const writes = new Map(found.flat(2).map((stored) => [stored.write.id, stored]));
  const unresolved = await readAll(writes.values(), async (stored) => {
    const { write } = stored;
    if (settled.has(write.idempotencyKey) || (agent !== undefined && write.agent !== agent)) return undefined;
    const state = await stateOfUnknown(client, write.id).catch(leaveOut(unknownRecordId(write.id), onUnreadable));
    if (state?.resolution) settled.set(write.idempotencyKey, true);
    if (!state || state.resolution) return undefined;
    // A write older than the retention may have had a record, which was resolved and is gone.
    if (!state.record.runId && (state.stored || !(await beyondRetention(client, Date.parse(write.at), Date.now())))) {
      await putOnRecord(client, state, stored).catch(unlessReadOnly);
    }
    return write;
  });
  return unresolved.sort((a, b) => a.at.localeCompare(b.at));
}

/** Gives a write an open record, which retention does not delete: its first, or a copy of one that was terminated. */
async function putOnRecord(client: Client, state: UnknownState, stored: StoredUnknown): Promise<void> {
  if (!state.stored) return void (await openRecord(client, 'unknown', state.record.id, stored));
  // The state names the successor of the terminated record, which would be lost once that one had expired.
  const id = state.record.id.slice(0, -1);
  const info = (await describeIfAny(client, id))?.workflowExecutionInfo;
  const runId = info?.execution?.runId;
  if (runId && !isOpen(info) && !(await isClosedByUs(client, id, runId))) await reopenRecord(client, { id, runId });
}

/** A client that may only read still gets its list. */
function unlessReadOnly(error: unknown): void {
  if (!hasStatus(error, 'PERMISSION_DENIED') && !causedByStatus(error, 'PERMISSION_DENIED')) throw error;
}

export const runOfWrite = (id: string): string | undefined => /^(.+)@[0-9a-f]+$/s.exec(id)?.[1];

export async function resolve(client: Client, id: string, options: ResolveOptions): Promise<void> {
  const finding = parseOrRefuse('The finding', findingSchema, options);
  const run = runOfWrite(id);
  if (run === undefined) throw noSuchWrite(id);
  const before = await stateOfUnknown(client, id);
  const stored = before.stored ?? (await findInRun(client, run, id));
  if (!before.record.runId) await putOnRecord(client, before, stored);
  const { record, resolution: earlier } = before.record.runId ? before : await stateOfUnknown(client, id);
  const isFirst = !earlier && record.runId !== undefined && (await closeRecord(client, record, finding));

  const { resolution } = await stateOfUnknown(client, id);
  if (!resolution) throw new UsageError(`The record of ${id} was closed in Temporal. Try again.`, { code: 'busy' });
  const { happened, by, at } = resolution;
  // This is done for a caller who came second too, in case the first was cut off here. Doing it twice changes nothing.
  await tellOf(client, stored, resolution);
  if (isFirst) return;
  const refusal = `${id} was already resolved as ${happened ? 'happened' : 'not happened'}, by ${by} at ${at}.`;
  throw new UsageError(refusal, { code: 'closed' });
}

/** Adds the resolutions to a trace. They are stored outside the run, which may have closed before they were made. */
export async function withResolutions(client: Client, trace: Trace): Promise<Trace> {
  const calls = trace.turns
    .flatMap((turn) => turn.calls)
    .filter((call) => call.status === 'unknown' || call.resolution);
  await readAll(calls, async (call) => {
    const { resolution } = await stateOfUnknown(client, unknownId(trace.id, call.idempotencyKey ?? ''));
    if (resolution) call.resolution = resolution;
    // A run that is waiting has been told, and stores the finding with its next decision.
    if (resolution && trace.ended === 'open') call.status = resolution.happened ? 'done' : 'failed';
  });
  return trace;
}

const noSuchWrite = (id: string) =>
  new UsageError(`There is no unknown write ${id}. Give an id that \`unknowns\` lists.`, { code: 'not_found' });

async function inRun(client: Client, run: string, runId: string): Promise<StoredUnknown[]> {
  return (await fetchHistory(client, run, runId).then(unknownsIn).catch(unlessGone)) ?? [];
}

/**
 * Looks in the run's latest execution and those before it, and then in any that a reset or a reuse of the id has cut
 * off from them. Lists are not asked for the id, since SQLite finds none that holds a double quote or a backslash.
 */
async function findInRun(client: Client, run: string, id: string): Promise<StoredUnknown> {
  const isWanted = ({ write }: StoredUnknown) => write.id === id;
  const historyOf = (runId?: string) => fetchHistory(client, run, runId).catch(unlessGone);
  for (let history = await historyOf(); history; ) {
    const found = unknownsIn(history).find(isWanted);
    if (found) return found;
    const earlier = history.events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId;
    history = earlier ? await historyOf(earlier) : undefined;
  }
  for await (const other of runsCutOff(client)) {
    const found = other.id === run && (await inRun(client, run, other.runId)).find(isWanted);
    if (found) return found;
  }
  throw noSuchWrite(id);
}

/** False if the workflow is closed or gone. A signal is stored at once, so this waits for no worker. */
export const signalIfOpen = (
  client: Client,
  id: string,
  name: string,
  value: HoldRequest[] | ResolvedSignal | CompletedSignal,
): Promise<boolean> =>
  client.workflow
    .getHandle(id)
    .signal(name, value)
    .then(
      () => true,
      (error: unknown) => (error instanceof WorkflowNotFoundError ? false : Promise.reject(error)),
    );

/** Frees a call's locks, and its holds too if it did not happen, and tells its run. */
async function tellOf(client: Client, stored: StoredUnknown, { happened, by }: Resolution): Promise<void> {
  const { write, claims, locks = { claims: [], clearing: 0 }, ...holder } = stored;
  const release = (id: string, terms: Terms) =>
    signalIfOpen(client, ledgerId(terms), RELEASE_SIGNAL, [{ action: 'release', id, claim: terms }]);
  for (const terms of locks.claims) await release(holdId({ ...holder, args: null, clearing: locks.clearing }), terms);
  if (!happened) for (const claim of claims) await release(holdId({ ...holder, args: write.args }), claim);
  const finding = { firstRunId: holder.firstRunId, call: holder.call, by };
  await signalIfOpen(client, write.run, happened ? HAPPENED_SIGNAL : RESOLVED_SIGNAL, finding);
}

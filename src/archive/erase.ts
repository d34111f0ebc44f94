// Deletes a user's or a tenant's runs and records, from Temporal and from an archive. Ledgers are left as they are, so
// that shared budgets keep counting.
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { executions } from '../client/listing.js';
import { readOwner } from '../client/owners.js';
import { readAll } from '../client/read-all.js';
import { listUnknowns } from '../client/unknowns.js';
import type { Erasure } from '../format/operations.js';
import { MEMO, ROLLOVER_MEMO } from '../format/protocol.js';
import type { Owner } from '../format/terms.js';
import { describeIfAny } from '../history/describe.js';
import { fetchBeginning } from '../history/executions.js';
import { hasStatus } from '../history/grpc.js';
import { closeRecord, openRecord, RECORD_TYPE } from '../history/records.js';
import { isOpen } from '../history/status.js';
import { optionalTsToMs } from '../history/temporal-internals.js';
import { unknownRecordId } from '../history/unknown-writes.js';
import { leaveOut, type Unreadable } from '../history/unreadable.js';
import type { ArchiveFolder, Info } from './folder.js';

export interface ErasePlan {
  /** The executions of the runs, oldest first, and the records of their unknown writes. */
  runs: Info[];
  records: Info[];
  /** What has to end first: the ids of open runs and of unresolved writes. */
  open: string[];
  unresolved: string[];
  /** The other tenants that have a user of this name. */
  elsewhere: string[];
  /** The workflows of which it cannot be told whose they are. */
  unreadable: Unreadable[];
}

export const idOf = (info: Info): string => info.execution?.workflowId ?? '';
const runIdOf = (info: Info): string => info.execution?.runId ?? '';
const isUnknownRecord = (info: Info) => info.type?.name === RECORD_TYPE.unknown;

/** What erasing would delete. A user with no `tenant` is one of the runs that have none. `client` may read an archive. */
export async function planErasure(client: Client, { user, tenant }: Owner): Promise<ErasePlan> {
  const plan: ErasePlan = { runs: [], records: [], open: [], unresolved: [], elsewhere: [], unreadable: [] };
  const report = (unreadable: Unreadable) => void plan.unreadable.push(unreadable);
  const isTheirs = (owner: Owner | undefined) =>
    owner?.tenant === tenant && (user === undefined || owner?.user === user);
  const ownerless: Info[] = [];
  for await (const info of executions(client, [])) {
    if (!isUnknownRecord(info) && !info.memo?.fields?.[MEMO]) continue;
    const owner = await readOwner(client, info).then((found) => found ?? {}, leaveOut(idOf(info), report));
    if (!owner) continue;
    if (isTheirs(owner)) plan[isUnknownRecord(info) ? 'records' : 'runs'].push(info);
    else if (isUnknownRecord(info) && !owner.user && owner.tenant === tenant) ownerless.push(info);
    else if (user !== undefined && owner.user === user && owner.tenant) plan.elsewhere.push(owner.tenant);
  }
  await addEarlierExecutions(client, plan.runs);
  plan.runs.sort((a, b) => (optionalTsToMs(a.startTime) ?? 0) - (optionalTsToMs(b.startTime) ?? 0));

  // A chat can take on its user after a write was put on record.
  const ids = new Set(plan.runs.map(idOf));
  const runOf = (record: Info) =>
    idOf(record)
      .slice(unknownRecordId('').length)
      .replace(/@[^@]*$/, '');
  plan.records.push(...ownerless.filter((record) => ids.has(runOf(record))));

  // A list lags, so each run is asked whether it is open, and a write counts until it is found resolved.
  plan.open = await readAll(ids, async (id) => {
    const info = (await describeIfAny(client, id))?.workflowExecutionInfo;
    return isOpen(info) && isTheirs(await readOwner(client, info)) ? id : undefined;
  });
  const writes = await listUnknowns(client, undefined, () => {});
  plan.unresolved = writes
    .filter((write) => isTheirs(write) || (!write.user && ids.has(write.run)))
    .map(({ id }) => id);
  return { ...plan, elsewhere: [...new Set(plan.elsewhere)].sort() };
}

/** The executions from before a chat took on its user do not name that user. */
async function addEarlierExecutions(client: Client, runs: Info[]): Promise<void> {
  const known = new Set(runs.map(runIdOf));
  // The list grows as it is walked.
  for (const info of runs) {
    const { previous } = info.memo?.fields?.[ROLLOVER_MEMO]
      ? await fetchBeginning(client, idOf(info), runIdOf(info))
      : {};
    if (!previous || known.has(previous)) continue;
    known.add(previous);
    const earlier = (await describeIfAny(client, idOf(info), previous))?.workflowExecutionInfo;
    if (earlier) runs.push(earlier);
  }
}

/** Temporal deletes in the background, which takes up to about a minute for a run that has just closed. */
const DELETED_WITHIN_MS = 180_000;

/** Carries out a plan. If it is cut off, a new plan has what is left. `server` must read no archive. */
export async function erase(
  server: Client,
  folder: ArchiveFolder | undefined,
  plan: ErasePlan,
  who: Pick<Erasure, 'by' | 'of'>,
) {
  const { runs, records, open, unresolved } = plan;
  if (open.length + unresolved.length > 0) throw new UsageError(whyBlocked(plan));
  const id = `loop-veto-erasure/${randomUUID()}`;
  const counts = { runs: new Set(runs.map(idOf)).size, records: records.length };
  await openRecord(server, 'erasure', id, { ...who, at: new Date().toISOString(), ...counts });

  // What names its owner goes last, since the rest is found through it.
  const all = [...records, ...runs];
  for (const info of all) {
    await server.workflowService
      .deleteWorkflowExecution({ namespace: server.options.namespace, workflowExecution: info.execution })
      .catch((error: unknown) => hasStatus(error, 'NOT_FOUND') || Promise.reject(error));
  }
  // Until then, `archive` could copy them again.
  for (let [left, deadline] = [all, Date.now() + DELETED_WITHIN_MS]; left.length > 0; await sleep(250)) {
    if (Date.now() > deadline)
      throw new Error(`Temporal has yet to delete ${idOf(left[0] ?? {})}. Run this again later.`);
    left = await readAll(left, async (info) =>
      (await describeIfAny(server, idOf(info), runIdOf(info))) ? info : undefined,
    );
  }
  for (const info of all) await folder?.remove(info);
  await closeRecord(server, { id }, {});
}

export const whyBlocked = ({ open, unresolved }: ErasePlan): string =>
  [
    'Nothing was erased.',
    ...(open.length > 0 ? [`These runs are open, so cancel them first: ${open.join(', ')}.`] : []),
    ...(unresolved.length > 0
      ? [`These writes have an unknown outcome, so resolve them first: ${unresolved.join(', ')}.`]
      : []),
  ].join(' ');

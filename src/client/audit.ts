import type { Client } from '@temporalio/client';
import { type Duration, toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { requireOptions } from '../basics/options.js';
import type { Erasure, Pause, StoredUnknown } from '../format/operations.js';
import { MEMO } from '../format/protocol.js';
import { beginningOf, successorOf } from '../history/beginning.js';
import { describeIfAny, unlessGone } from '../history/describe.js';
import { fetchOnwards, fetchRun } from '../history/executions.js';
import { subjectOfPause } from '../history/pause-records.js';
import { RECORD_TYPE, readRecord } from '../history/records.js';
import { optionalTsToMs } from '../history/temporal-internals.js';
import { whyUnreadable } from '../history/unreadable.js';
import { type AuditRow, type Gap, gapRow, pauseRows, resolutionRows, runRows } from '../trace/audit-rows.js';
import { erasureRow } from '../trace/erasure-row.js';
import { toTrace } from '../trace/to-trace.js';
import { checkAgentFilter } from './arguments.js';
import { executions, quoted, statusQuery } from './listing.js';
import { readAll } from './read-all.js';
import { beyondRetention } from './retention.js';

export interface AuditFilter {
  /** A time, as a `Date` or in ISO 8601, or how long ago. A date with no time is midnight in UTC. */
  since: Duration | Date | string;
  /** In the same forms. A decision at exactly this time is left out. Default: no end. */
  until?: Duration | Date | string | undefined;
  agent?: string | undefined;
}

/** A workflow that may hold rows of the period. None of its rows is from before `startedAt`. */
type Source = { id: string; runId: string; type: string; startedAt: number };

const SOURCES_AT_ONCE = 8;
/** A row's time can come from a worker's or a client's clock, and a workflow's start and close from the server's. */
const SKEW_MS = 60_000;
const ISO_TIME = /^(\d{4}-\d\d-\d\d)(T\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d))?$/;

function timeFrom(name: string, given: AuditFilter['since'], now: number): number {
  if (given instanceof Date && !Number.isNaN(given.getTime())) return given.getTime();
  const day = typeof given === 'string' ? ISO_TIME.exec(given)?.[1] : undefined;
  // `Date` reads 30 February as a day in March.
  if (day && new Date(day).toJSON()?.startsWith(day) && new Date(given).toJSON()) return new Date(given).getTime();
  try {
    return now - toMs(given instanceof Date ? Number.NaN : given);
  } catch {
    throw new UsageError(
      `\`${name}\` is "${given}", which is no duration like 24h, date like 2026-03-01 or time with a zone like 2026-03-01T09:00Z.`,
    );
  }
}

/** The runs and records that were open at some time in the period, in the order in which they started. */
async function sourcesOf(client: Client, from: number, to: number, agent: string | undefined): Promise<Source[]> {
  const records: string[] = Object.values(RECORD_TYPE);
  const ofType = agent !== undefined && `WorkflowType IN (${[agent, ...records].map(quoted).join(', ')})`;
  const begun = to < Infinity && `StartTime <= '${new Date(to + SKEW_MS).toISOString()}'`;
  const sources = new Map<string, Source>();
  // The open ones come first, so that one which closes between the two lists is in the second.
  for (const period of [statusQuery('open'), `CloseTime >= '${new Date(from - SKEW_MS).toISOString()}'`]) {
    for await (const info of executions(client, [ofType, begun, period])) {
      const [id, runId, type] = [info.execution?.workflowId ?? '', info.execution?.runId ?? '', info.type?.name ?? ''];
      if (!records.includes(type) && !info.memo?.fields?.[MEMO]) continue;
      // A pause that was reopened is older than its workflow.
      const startedAt = type === RECORD_TYPE.pause ? 0 : (optionalTsToMs(info.startTime) ?? 0);
      sources.set(runId, { id, runId, type, startedAt });
    }
  }
  return [...sources.values()].sort((a, b) => a.startedAt - b.startedAt);
}

function subjectOf({ id, type }: Source): Pick<Gap, 'run' | 'agent'> {
  if (type === RECORD_TYPE.pause) return { run: null, agent: subjectOfPause(id).agent };
  return type === RECORD_TYPE.unknown || type === RECORD_TYPE.erasure
    ? { run: null, agent: null }
    : { run: id, agent: type };
}

/**
 * Gives each source's rows, with a gap for what it cannot give. A run is read onwards from its first execution of the
 * period, for how its calls ended.
 */
function rowReader(client: Client, from: number, to: number): (source: Source) => Promise<AuditRow[]> {
  const covered = new Set<string | undefined>();
  const reading = new Map<string, Promise<unknown>>();
  const gap = (source: Source, status: Gap['status'], reason: string) =>
    gapRow(Math.min(Math.max(from, source.startedAt), to - 1), { ...subjectOf(source), status, reason });

  async function rowsOfRun(source: Source): Promise<AuditRow[]> {
    const { id, runId } = source;
    if (covered.delete(runId)) return [];
    const histories = await fetchOnwards(client, id, runId);
    const gaps: string[] = [];
    const { previous, at } = beginningOf(histories[0]);
    if (previous && at >= from && !(await describeIfAny(client, id, previous))) {
      gaps.push(`What run ${id} did before ${new Date(at).toISOString()} was deleted, or is past its retention.`);
    }
    const next = successorOf(histories.at(-1) ?? histories[0]);
    if (next) gaps.push(`Run ${id} goes on in execution ${next}, which was deleted.`);
    let rows = runRows(toTrace(histories));
    // A handover keeps who answered a request, and only the execution that took the answer has its time.
    if (rows.some(({ answers }) => answers?.some(({ at }) => at === null))) {
      rows = runRows(toTrace(await fetchRun(client, id, runId)));
    }
    for (const history of histories.slice(0, -1)) covered.add(successorOf(history));
    return [...gaps.map((reason) => gap(source, 'missing', reason)), ...rows];
  }

  /** Undefined if the source is gone. */
  async function rowsOf(source: Source): Promise<AuditRow[] | undefined> {
    const { id, runId, type } = source;
    if (type === RECORD_TYPE.pause) {
      const record = await readRecord<Pause, { by: string }>(client, id, runId);
      return record && pauseRows(record);
    }
    if (type === RECORD_TYPE.unknown) {
      const record = await readRecord<StoredUnknown, { by: string; happened: boolean }>(client, id, runId);
      return record && resolutionRows(record);
    }
    if (type === RECORD_TYPE.erasure) {
      const record = await readRecord<Erasure, object>(client, id, runId);
      return record && [erasureRow(record)];
    }
    // The executions of one id take turns, since an earlier one may cover the next.
    const rows = Promise.allSettled([reading.get(id)]).then(() => rowsOfRun(source));
    reading.set(id, rows);
    return rows.finally(() => reading.get(id) === rows && reading.delete(id));
  }

  return async (source) => {
    try {
      const rows = await rowsOf(source).catch(unlessGone);
      return rows ?? [gap(source, 'missing', `${source.id} was deleted, or passed its retention, before it was read.`)];
    } catch (error) {
      return [gap(source, 'unreadable', `${source.id} is unreadable: ${whyUnreadable(error)}`)];
    }
  };
}

/**
 * The rows of a period, oldest first. It reads a few histories at a time, in the order in which their runs started,
 * and gives out each row as soon as no unread run can have an earlier one.
 */
export async function* audit(client: Client, filter: AuditFilter): AsyncGenerator<AuditRow> {
  requireOptions('audit', filter, ['since', 'until', 'agent']);
  const { since, until, agent } = filter;
  checkAgentFilter(agent);
  const now = Date.now();
  const [from, to] = [timeFrom('since', since, now), until === undefined ? Infinity : timeFrom('until', until, now)];
  if (from >= to) throw new UsageError('`since` must be earlier than `until`.');
  const sources = await sourcesOf(client, from, to, agent);
  const reason = await beyondRetention(client, from, now);
  if (reason) yield gapRow(from, { run: null, agent: agent ?? null, status: 'missing', reason });
  const rowsOf = rowReader(client, from, to);
  const lastOfId = new Map(sources.map((source) => [source.id, source]));
  /** A reset or a reopened pause copies the past into a new execution. These are the rows of ids with more to come. */
  const seen = new Map<string, Set<string>>();
  let held: { row: AuditRow; at: number }[] = [];

  for (let next = SOURCES_AT_ONCE; next - SOURCES_AT_ONCE < sources.length; next += SOURCES_AT_ONCE) {
    const read = await readAll(sources.slice(next - SOURCES_AT_ONCE, next), async (source) => ({
      source,
      rows: await rowsOf(source),
    }));
    for (const { source, rows } of read) {
      const earlier = seen.get(source.id) ?? new Set();
      const wanted = rows
        .map((row) => ({ row, at: Date.parse(row.time) }))
        .filter(({ row, at }) => at >= from && at < to && (agent === undefined || (row.agent ?? agent) === agent))
        .filter(({ row }) => earlier.size === 0 || !earlier.has(JSON.stringify(row)));
      for (const each of wanted) held.push(each);
      if (lastOfId.get(source.id) === source) seen.delete(source.id);
      else
        seen.set(
          source.id,
          wanted.reduce((all, { row }) => all.add(JSON.stringify(row)), earlier),
        );
    }
    const readyBefore = (sources[next]?.startedAt ?? Infinity) - SKEW_MS;
    held.sort((a, b) => a.at - b.at);
    for (const { row, at } of held) if (at < readyBefore) yield row;
    held = held.filter(({ at }) => at >= readyBefore);
  }
}

// Puts the histories of a run that rolled over together, from files or from the server.
import { UsageError } from '../basics/errors.js';
import { beginningOf, successorOf } from './beginning.js';
import { type History, timeOf } from './history.js';
import { type Timeline, timelineOf } from './timeline.js';

/** One history, or those of the executions of one run, in any order. */
export type RunHistory = History | readonly History[];

/** What the executions of one run have in common. Cron firings and retries share a first run id, and no handover. */
function runKeyOf(history: History): string {
  const { id, runId, firstRunId, handover } = beginningOf(history);
  return JSON.stringify([id, handover ? firstRunId : runId]);
}

/** The same for the executions of one run that rolled over. Undefined for a run that has only one. */
export const chainOf = (history: History): string | undefined =>
  beginningOf(history).handover || successorOf(history) ? runKeyOf(history) : undefined;

const isList = (given: RunHistory): given is readonly History[] => Array.isArray(given);
const lastTime = ({ events }: History) => timeOf(events?.at(-1) ?? {});

/** One timeline for all the executions. Its start may be missing, and its end, but nothing between. */
export function timelineOfRun(given: RunHistory): Timeline {
  if (!isList(given)) return timelineOf(given);
  // Of two histories of one execution, the later is a newer copy, or what a reset made of it.
  const timelines = given.toSorted((a, b) => lastTime(a) - lastTime(b)).map(timelineOf);
  const byNumber = new Map(timelines.map((timeline) => [timeline[0].execution, timeline]));
  const [first, ...later] = [...byNumber.values()].sort(([a], [b]) => a.execution - b.execution);
  if (!first) throw new UsageError('The list of histories is empty.');
  const [began, ...items] = first;
  if (new Set(given.map(runKeyOf)).size > 1) {
    throw new UsageError(`The histories are not all of one run. Give those of ${began.id} by themselves.`);
  }
  const gap = later.find(([{ execution }]) => !byNumber.has(execution - 1))?.[0];
  if (gap) {
    throw new UsageError(
      `Execution ${gap.execution - 1} of run ${began.id} is missing. Give its history too (its run id is ${gap.previous}), or leave out the earlier ones.`,
    );
  }
  return [began, ...items, ...later.flat()];
}

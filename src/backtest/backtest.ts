import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import type { History } from '../history/history.js';
import { momentsOf } from '../history/timeline.js';
import { type Change, changesBetween } from './changes.js';
import { type LedgerTime, rejudge } from './playback.js';
import { SimulatedBudgets } from './simulated-budgets.js';

export interface StoredRun {
  startedAt: number;
  /** Its history, through any codec. */
  load(): Promise<History>;
}

export interface BacktestReport {
  runs: number;
  changes: Change[];
  /** For each rule, how many calls it would change and in how many runs. */
  rules: { rule: string | null; changes: number; runs: number }[];
  /** What the report cannot know. */
  caveat: string;
}

const CAVEAT =
  'What the model would have done next cannot be known: later turns are played as they were recorded, ' +
  'a newly allowed call counts as an effect with no result, and a new approval is taken as given.';

const LOADED_AHEAD = 8;

/**
 * Runs an agent's present hooks over stored runs, and calls no model and no tool. Memory holds only a few
 * histories, and those that overlap in time while they wait their turn at a shared budget.
 */
export async function backtest(
  agent: Agent,
  stored: readonly StoredRun[],
  onProgress?: (done: number, total: number) => void,
): Promise<BacktestReport> {
  const runs = stored.toSorted((a, b) => a.startedAt - b.startedAt);
  const budgets = new SimulatedBudgets();
  const changes: Change[] = [];
  /** Runs that wait at a shared budget, earliest first. */
  const paused: (LedgerTime & { resume(): void })[] = [];

  function advance(id: string, steps: ReturnType<typeof rejudge>): void {
    const step = steps.next();
    if (step.done) {
      changes.push(...changesBetween(id, step.value.was, step.value.would));
      return;
    }
    const { at, used } = step.value;
    const place = paused.findLastIndex((other) => (other.at - at || other.used - used) <= 0) + 1;
    paused.splice(place, 0, { at, used, resume: () => advance(id, steps) });
  }

  function resumeUntil(time: number): void {
    while (paused[0] && paused[0].at <= time) paused.shift()?.resume();
  }

  for (let from = 0; from < runs.length; from += LOADED_AHEAD) {
    for (const history of await Promise.all(runs.slice(from, from + LOADED_AHEAD).map((run) => run.load()))) {
      const [began, ...moments] = momentsOf(history);
      if (began.agent !== agent.name)
        throw new UsageError(`${began.id} is a run of ${began.agent}, not of ${agent.name}.`);
      resumeUntil(began.at);
      advance(began.id, rejudge(agent, moments, budgets));
    }
    onProgress?.(Math.min(from + LOADED_AHEAD, runs.length), runs.length);
  }
  resumeUntil(Infinity);

  const rules = [...new Set(changes.map((change) => change.rule))].map((rule) => {
    const own = changes.filter((change) => change.rule === rule);
    return { rule, changes: own.length, runs: new Set(own.map((change) => change.id)).size };
  });
  return { runs: runs.length, changes, rules, caveat: CAVEAT };
}

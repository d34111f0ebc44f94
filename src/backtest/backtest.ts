import { setImmediate } from 'node:timers/promises';
import type { Agent } from '../api/define-agent.js';
import { checkAgent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import type { RunHistory } from '../history/chain.js';
import { timelineOfRun } from '../history/chain.js';
import type { Change } from './changes.js';
import { readChatLog, type Tally } from './chat-log.js';
import type { LogForm } from './logs/form.js';
import { playBack } from './playback.js';
import { type Recording, recordingOf } from './recording.js';
import { SimulatedBudgets } from './simulated-budgets.js';

export interface StoredRun {
  startedAt: number;
  /** Its history, through any codec. A run that rolled over has one for each execution. */
  load(): Promise<RunHistory>;
}

export interface BacktestReport {
  runs: number;
  changes: Change[];
  /** For each rule, how many calls it would change and in how many runs. */
  rules: { rule: string | null; changes: number; runs: number }[];
  /** What the report cannot know. */
  caveat: string;
}

export interface ChatLogReport extends BacktestReport {
  /** The forms that were read. Messages of plain text fit most, and alone count as Chat Completions. */
  forms: LogForm[];
  /** How many calls were judged. One that would have been skipped, since its run stops first, was not. */
  calls: number;
}

const CAVEAT =
  'What the model would have done next cannot be known: later turns are played as they were recorded, ' +
  'a newly allowed call counts as an effect with no result, and a new approval is taken as given.';

const LOG_CAVEAT = `${CAVEAT} A chat log has no clock and no tokens, so all of it counts as happening now, in one window of each shared budget, and limits on time and tokens are not tested.`;

const NAMED_RUNS = 5;

const startsMissing = (runs: string[]) =>
  `These runs are tested only in part, since their first executions are missing: ${runs.slice(0, NAMED_RUNS).join(', ')}${runs.length > NAMED_RUNS ? ` and ${runs.length - NAMED_RUNS} more` : ''}.`;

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
  checkAgent('backtest', agent);
  if (!Array.isArray(stored)) throw new UsageError('backtest needs a list of stored runs.');
  const runs = stored.toSorted((a, b) => a.startedAt - b.startedAt);
  const partial: string[] = [];
  async function* recordings() {
    for (let from = 0; from < runs.length; from += LOADED_AHEAD) {
      const histories = await Promise.all(runs.slice(from, from + LOADED_AHEAD).map((run) => run.load()));
      for (const history of histories) {
        const recording = recordingOf(agent, timelineOfRun(history));
        if (recording.handed) partial.push(`${recording.id} (from turn ${recording.handed.turn + 1})`);
        yield recording;
      }
      onProgress?.(from + histories.length, runs.length);
    }
  }
  const report = await playAll(agent, recordings());
  return { ...report, caveat: partial.length === 0 ? CAVEAT : `${CAVEAT} ${startsMissing(partial)}` };
}

/**
 * Runs an agent's hooks over other frameworks' logs, each one JSON text or lines of JSON. For a file of lines, memory
 * holds one conversation at a time, and the changes found so far.
 */
export async function backtestChatLog(agent: Agent, files: string | readonly string[]): Promise<ChatLogReport> {
  checkAgent('backtestChatLog', agent);
  if (![files].flat().every((file) => typeof file === 'string'))
    throw new UsageError("backtestChatLog needs a file's path, or a list of paths.");
  const now = Date.now();
  const tally: Tally = { forms: new Set(), calls: 0 };
  async function* recordings() {
    for (const file of [files].flat()) yield* readChatLog(agent, file, now, tally);
  }
  const report = await playAll(agent, recordings());
  const skipped = report.changes.filter(({ after }) => after === 'skipped').length;
  const forms: LogForm[] = tally.forms.size > 0 ? [...tally.forms] : ['Chat Completions'];
  return { forms, calls: tally.calls - skipped, ...report, caveat: LOG_CAVEAT };
}

/** `recordings` must come in the order in which they started. */
export async function playAll(
  agent: Agent,
  recordings: AsyncIterable<Recording> | Iterable<Recording>,
): Promise<Omit<BacktestReport, 'caveat'>> {
  const budgets = new SimulatedBudgets();
  const changes: Change[] = [];
  const rules = new Map<string | null, BacktestReport['rules'][number]>();
  const unfinished = new Set<Promise<unknown>>();
  let runs = 0;

  // Runs are counted here and not by id, which the firings of a cron schedule share.
  function addRun(found: readonly Change[]): void {
    runs++;
    changes.push(...found);
    for (const rule of new Set(found.map((change) => change.rule))) {
      const total = rules.get(rule) ?? { rule, changes: 0, runs: 0 };
      const own = found.filter((change) => change.rule === rule);
      rules.set(rule, { rule, changes: total.changes + own.length, runs: total.runs + 1 });
    }
  }

  for await (const recording of recordings) {
    await budgets.runUntil(recording.startedAt);
    const playing: Promise<unknown> = playBack(agent, recording, budgets)
      .then(addRun)
      .then(() => unfinished.delete(playing));
    unfinished.add(playing);
    // The run plays on until it ends or waits at a shared budget.
    await Promise.race([playing, setImmediate()]);
  }
  await budgets.runUntil(Infinity);
  await Promise.all(unfinished);
  return { runs, changes, rules: [...rules.values()] };
}

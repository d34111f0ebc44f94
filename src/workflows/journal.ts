import { scheduleLocalActivity, sleep, workflowInfo } from '@temporalio/workflow';
import { TEN_YEARS } from '../basics/duration.js';
import type { Decide } from '../core/ports.js';
import { foldEntry } from '../core/record/fold.js';
import type { RunRecord } from '../core/record/record.js';
import { type Entry, type Fact, isStep } from '../format/facts.js';
import { ACTIVITY, type Shortcut, type StoredEntry } from '../format/protocol.js';
import { inFormat, readEntry, writeEntry } from '../format/versions.js';
import { type Decided, shortcutTo, throughToModel } from './ledger-shortcut.js';
import { publishLabels, withLabels } from './lifecycle.js';
import type { RunState } from './run-state.js';
import { entrySummary } from './summaries.js';
import { withOwnRandom } from './temporal-internals/own-random.js';

function toStore(before: RunRecord, { entry, after }: Decided): StoredEntry {
  const stored = writeEntry(withLabels(entry, after));
  if (after.vetoes.length === before.vetoes.length) return stored;
  return { ...inFormat(3, stored), onTimeline: true };
}

function shortcutFor(run: RunState, decided: Decided, decide: Decide): Shortcut | undefined {
  const through = throughToModel(run, decided, decide);
  const [first, ...shortcuts] = through?.shortcuts ?? [];
  if (!through || !first) return shortcutTo(run, decided.entry.next, decided.after);
  return { ...first, onward: { shortcuts, entry: toStore(run.record, through) } };
}

/** What the journal's activity is given. */
interface Draft {
  args: [entry: StoredEntry | null, shortcut?: Shortcut];
  summary: string;
}

const PLACEHOLDER: Draft = { args: [null], summary: 'decision put off' };

function draft(run: RunState, decide: Decide): Draft {
  const entry = decide();
  const after = foldEntry(run.record, entry);
  const stored = toStore(run.record, { entry, after });
  const shortcut = shortcutFor(run, { entry, after }, decide);
  return { args: shortcut ? [stored, shortcut] : [stored], summary: entrySummary(run.record, entry, after) };
}

/**
 * The Web UI's Timeline labels a local activity by its type alone, and replay compares that type before the decision
 * is known. A timer is labelled by its summary. Nothing waits for this one, and it is too long to cost a task by firing.
 */
function showOnTimeline({ record }: RunState, entry: Entry): void {
  void sleep(TEN_YEARS, { summary: entrySummary(record, entry, foldEntry(record, entry)) });
}

/**
 * Passes a decision through a local activity that returns it, which puts it in history. On replay no
 * agent code runs: a placeholder goes in and the stored entry comes out. If the placeholder itself comes
 * back, the worker was lost before it stored its decision, and the present code makes it.
 *
 * An entry in a newer format fails the workflow task, so the run waits for a worker that can read it.
 */
export function journal(run: RunState, decide: Decide): Promise<Entry> {
  const { unsafe, historyLength } = workflowInfo();
  if (run.stored && isStep(run.stored.next, ['idle', 'ask', 'awaitOutcome'])) run.wokeAt = historyLength;
  const store = ({ args, summary }: Draft): Promise<Entry> =>
    scheduleLocalActivity<StoredEntry | null>(ACTIVITY.journal, args, { startToCloseTimeout: '1m', summary }).then(
      (stored) => {
        if (!stored) return journal(run, decide);
        const read = readEntry(run.stores(stored));
        run.stored = read;
        if (read.labels) publishLabels(run, read.labels);
        if (read.onTimeline) showOnTimeline(run, read);
        return read;
      },
    );
  if (unsafe.isReplayingHistoryEvents) return store(PLACEHOLDER);
  // A replay skips decisions, so with one random stream for the whole run, a later decision would draw the same numbers.
  return run.outsideMicrotask(() => withOwnRandom(`loop-veto/${historyLength}`, () => draft(run, decide))).then(store);
}

/** Ends the workflow task. */
export async function endTask(): Promise<Fact[]> {
  await sleep(1, { summary: 'large journal entry: going on in a new task' });
  return [];
}

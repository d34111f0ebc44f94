import { scheduleLocalActivity, sleep, workflowInfo } from '@temporalio/workflow';
import type { Entry, Fact } from '../format/facts.js';
import { ACTIVITY, type StoredEntry } from '../format/protocol.js';
import type { RunState } from './run-state.js';
import { entrySummary } from './summaries.js';

/**
 * Passes a decision through a local activity that returns it, which puts it in history. On replay no
 * agent code runs: a placeholder goes in and the stored entry comes out. If the placeholder itself comes
 * back, the worker was lost before it stored its decision, and the present code makes it.
 */
export function journal(run: RunState, decide: () => Entry): Promise<StoredEntry> {
  const entry = workflowInfo().unsafe.isReplayingHistoryEvents ? null : decide();
  return scheduleLocalActivity<StoredEntry | null>(ACTIVITY.journal, [entry], {
    startToCloseTimeout: '1m',
    summary: entry ? entrySummary(run.record, entry) : 'decision put off',
  }).then((stored) => stored ?? journal(run, decide));
}

/** Ends the workflow task. */
export async function pause(): Promise<Fact[]> {
  await sleep(1, { summary: 'large journal entry: going on in a new task' });
  return [];
}

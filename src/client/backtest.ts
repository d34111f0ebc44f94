import type { Client } from '@temporalio/client';
import { type Agent, checkAgent } from '../api/define-agent.js';
import { type BacktestReport, backtest, type StoredRun } from '../backtest/backtest.js';
import { toMs } from '../basics/duration.js';
import { fetchRun } from '../history/executions.js';
import { listMemos, type RunFilter } from './listing.js';
import { beyondRetention } from './retention.js';

export type BacktestOptions = Pick<RunFilter, 'since'> & { onProgress?(done: number, total: number): void };

/** Back-tests the runs that a server holds, and says so if its retention does not cover the period. */
export async function backtestStoredRuns(
  temporal: Client,
  agent: Agent,
  { since, onProgress }: BacktestOptions,
): Promise<BacktestReport> {
  checkAgent('backtest', agent);
  const stored: StoredRun[] = [];
  for await (const { run } of listMemos(temporal, { agent: agent.name, since })) {
    const { id, runId, startedAt } = run;
    if (Date.parse(startedAt) > Date.now()) continue;
    stored.push({ startedAt: Date.parse(startedAt), load: () => fetchRun(temporal, id, runId) });
  }
  const now = Date.now();
  const gap = since !== undefined && (await beyondRetention(temporal, now - toMs(since), now));
  const report = await backtest(agent, stored, onProgress);
  return gap ? { ...report, caveat: `${report.caveat} ${gap}` } : report;
}

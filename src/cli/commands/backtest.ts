import type { Agent } from '../../api/define-agent.js';
import {
  type BacktestReport,
  backtest,
  backtestChatLog,
  type ChatLogReport,
  type StoredRun,
} from '../../backtest/backtest.js';
import { isHistoryFile } from '../../backtest/logs/layouts.js';
import { UsageError } from '../../basics/errors.js';
import { chainOf } from '../../history/chain.js';
import { timelineOf } from '../../history/timeline.js';
import { oneLine } from '../../trace/terminal.js';
import { count } from '../../trace/wording.js';
import { loadAgent } from '../../worker/agent-folder.js';
import { historyLoader } from '../histories.js';
import type { JsonFlag } from '../options.js';
import { EXIT, print, printJson } from '../output.js';
import { type RecordFlags, withRecord } from '../record.js';

type Flags = RecordFlags & JsonFlag & { since?: number; failOnChange?: boolean };

const BAR = 30;

function onProgress(done: number, total: number): void {
  if (!process.stderr.isTTY) return;
  const bar = '#'.repeat(Math.round((BAR * done) / total)).padEnd(BAR, '-');
  process.stderr.write(`\r[${bar}] ${done}/${total} runs${done === total ? '\n' : ''}`);
}

async function overFiles(agent: Agent, files: string[], flags: Flags): Promise<BacktestReport> {
  const logs: string[] = [];
  for (const file of files) if (!(await isHistoryFile(file))) logs.push(file);
  if (logs.length === 0) return overHistories(agent, files, flags);
  const history = files.find((file) => !logs.includes(file));
  if (history)
    throw new UsageError(
      `${history} is a Temporal history, and ${logs[0]} is not. Back-test chat logs and histories separately.`,
    );
  if (flags.since !== undefined) throw new UsageError('A chat log has no times, so --since cannot choose from it.');
  return backtestChatLog(agent, files);
}

/** Each file is read again when it is played, so that they can be put in time order without all being held at once. */
async function overHistories(agent: Agent, files: string[], flags: Flags): Promise<BacktestReport> {
  const { since = Infinity } = flags;
  const loadHistory = await historyLoader(flags);
  const runs = new Map<string, { startedAt: number; files: string[] }>();
  for (const file of files) {
    const history = await loadHistory(file);
    const [{ at, runId, handover }] = timelineOf(history);
    const chain = chainOf(history);
    const key = chain ?? (runId || file);
    const others = (chain && runs.get(key)?.files) || [];
    runs.set(key, { startedAt: handover?.record.settings.startedAt ?? at, files: [...others, file] });
  }
  const stored = [...runs.values()]
    .filter(({ startedAt }) => startedAt >= Date.now() - since)
    .map(({ startedAt, files }): StoredRun => ({ startedAt, load: () => Promise.all(files.map(loadHistory)) }));
  return backtest(agent, stored, onProgress);
}

function printReport(report: BacktestReport | ChatLogReport): void {
  const { runs, changes, rules, caveat } = report;
  const nameOf = (rule: string | null) => oneLine(rule ?? 'the schema');
  for (const { id, turn, subagent, tool, message, args, before, after, rule, reason } of changes) {
    const subject = tool === null ? (message ? "user's message" : 'reply') : `${tool} ${JSON.stringify(args)}`;
    print(
      `${oneLine(`${id} turn ${turn} ${subagent ? `(sub-agent ${subagent}) ` : ''}${subject}`)}\n  ${before} -> ${after} by ${nameOf(rule)}: ${oneLine(reason, 500)}`,
    );
  }
  if ('forms' in report) print(`Read as ${report.forms.join(' and ')}. Judged ${count(report.calls, 'call')}.`);
  print(`${count(changes.length, 'change')} in ${count(runs, 'run')}.`);
  for (const total of rules)
    print(`  ${nameOf(total.rule)}: ${count(total.changes, 'change')} in ${count(total.runs, 'run')}`);
  print(caveat);
}

export default async function run(dir: string, files: string[], flags: Flags): Promise<number> {
  const agent = await loadAgent(dir);
  const report =
    files.length > 0
      ? await overFiles(agent, files, flags)
      : await withRecord(flags, (client) => client.backtest(agent, { since: flags.since, onProgress }));
  if (flags.json) printJson(report);
  else printReport(report);
  return flags.failOnChange && report.changes.length > 0 ? EXIT.otherEnding : EXIT.finished;
}

import type { Agent } from '../../api/define-agent.js';
import { type BacktestReport, backtest, type StoredRun } from '../../backtest/backtest.js';
import { timeOf } from '../../history/history.js';
import { oneLine } from '../../trace/terminal.js';
import { count } from '../../trace/wording.js';
import { loadAgent } from '../../worker/agent-folder.js';
import { loadCodecs } from '../codecs.js';
import { loadHistory } from '../histories.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { EXIT, print, printJson } from '../output.js';
import { withClient } from '../server.js';

type Flags = ServerFlags & JsonFlag & { since?: number; failOnChange?: boolean };

const BAR = 30;

function onProgress(done: number, total: number): void {
  if (!process.stderr.isTTY) return;
  const bar = '#'.repeat(Math.round((BAR * done) / total)).padEnd(BAR, '-');
  process.stderr.write(`\r[${bar}] ${done}/${total} runs${done === total ? '\n' : ''}`);
}

/** Each file is read twice, so that they can be put in time order without all being held at once. */
async function overFiles(agent: Agent, files: string[], { codec, since = Infinity }: Flags): Promise<BacktestReport> {
  const codecs = await loadCodecs(codec);
  const stored = new Map<string, StoredRun>();
  for (const file of files) {
    const load = () => loadHistory(file, codecs);
    const [first = {}] = (await load()).events ?? [];
    const runId = first.workflowExecutionStartedEventAttributes?.originalExecutionRunId ?? file;
    if (timeOf(first) >= Date.now() - since) stored.set(runId, { startedAt: timeOf(first), load });
  }
  return backtest(agent, [...stored.values()], onProgress);
}

function printReport({ runs, changes, rules, caveat }: BacktestReport): void {
  const nameOf = (rule: string | null) => oneLine(rule ?? 'the schema');
  for (const { id, turn, tool, args, before, after, rule, reason } of changes) {
    const subject = tool === null ? 'reply' : `${tool} ${JSON.stringify(args)}`;
    print(
      `${oneLine(`${id} turn ${turn} ${subject}`)}\n  ${before} -> ${after} by ${nameOf(rule)}: ${oneLine(reason, 500)}`,
    );
  }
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
      : await withClient(flags, (client) => client.backtest(agent, { since: flags.since, onProgress }));
  if (flags.json) printJson(report);
  else printReport(report);
  return flags.failOnChange && report.changes.length > 0 ? EXIT.otherEnding : EXIT.finished;
}

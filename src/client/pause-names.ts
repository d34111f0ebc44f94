// A worker looks a pause up by name, so the pause of a name that no write has would hold nothing back.
// Temporal keeps no list of agents or tools. Without the agent's definition, its latest runs say what it has.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { nearest } from '../basics/options.js';
import type { Settings } from '../format/facts.js';
import { MEMO } from '../format/protocol.js';
import { hasWorker } from '../history/pollers.js';
import { searchRecord } from '../history/story.js';
import { whyUnreadable } from '../history/unreadable.js';
import { executions, quoted } from './listing.js';
import { readAll } from './read-all.js';

/** So many open runs are looked at, and as many closed ones: a tool may be offered only in some contexts. */
const RUNS = 50;
const RUNS_AT_ONCE = 8;
const RUNS_FOR_SUGGESTION = 1000;
/** The list of runs lags. It gets longer to show a first run if a worker polls the agent's usual task queue. */
const LAG_MS = { usual: 3000, firstRun: 15_000 };
const POLL_MS = 250;

type Execution = { id: string; runId: string };
type Run = Execution & { settings: Settings };

const FORCE = 'pass `force: true` or --force, or tick "Pause it even if the name is not found" in the console.';
const HOLDS_NOTHING = 'so pausing it would hold nothing back';

const notFound = (message: string) => new UsageError(message, { code: 'not_found' });

function suggestion(name: string, known: Iterable<string>): string {
  const others = [...new Set(known)].filter((each) => each !== name);
  return others.length > 0 ? ` Did you mean "${nearest(name, others)}"?` : '';
}

const isSubagent = (agent: string, tool: string) =>
  new UsageError(`${tool} is a sub-agent of ${agent}, ${HOLDS_NOTHING}. Pause the tools that it uses, or ${agent}.`);

const isRead = (agent: string, tool: string, then = '') =>
  new UsageError(`${tool} of ${agent} is a read, and reads go on during a pause, ${HOLDS_NOTHING}.${then}`);

/** Throws a `UsageError` unless the tool is one of the agent's writes. */
export function checkAgainstDefinition({ name, tools, subagents }: Agent, tool: string): void {
  if (subagents?.has(tool)) throw isSubagent(name, tool);
  if (!Object.hasOwn(tools, tool))
    throw notFound(`${name} has no tool ${tool}.${suggestion(tool, Object.keys(tools))}`);
  if (tools[tool]?.effect === 'read') throw isRead(name, tool);
}

/** Throws a `UsageError` unless a worker has begun a run of the agent, and one that was offered the tool. */
export async function checkAgainstRuns(client: Client, agent: string, tool: string | null): Promise<void> {
  const offers = ({ settings }: Run) => tool === null || toolsIn(settings).includes(tool);
  const runs = await runsUntil(client, agent, offers);
  if (runs.length === 0) {
    throw notFound(
      `Found no readable run of an agent named ${agent}.${suggestion(agent, await recentAgents(client))} A sub-agent is paused through its agent. To pause an agent that has not run yet, ${FORCE}`,
    );
  }
  if (tool === null) return;
  const offering = runs.filter(offers);
  if (offering.length > 0) return refuseRead(client, agent, tool, offering);
  if (runs.some(({ settings }) => settings.subagents?.includes(tool))) throw isSubagent(agent, tool);
  const known = runs.flatMap(({ settings }) => toolsIn(settings));
  throw notFound(
    `The latest runs of ${agent} have no tool ${tool}.${suggestion(tool, known)} To pause a tool that a deploy adds, or that none of those runs was offered, ${FORCE}`,
  );
}

const toolsIn = ({ tools, subagents, answerTool }: Settings): string[] =>
  tools.map((tool) => tool.function.name).filter((name) => name !== answerTool && !subagents?.includes(name));

/** The agent's latest runs that have begun, read until one `isWanted` or the list has had time to catch up. */
async function runsUntil(client: Client, agent: string, isWanted: (run: Run) => boolean): Promise<Run[]> {
  const began = performance.now();
  const runs = new Map<string, Run>();
  for (;;) {
    const unread = (await latestExecutions(client, agent)).filter(({ runId }) => !runs.has(runId));
    while (unread.length > 0) {
      const read = await readAll(unread.splice(0, RUNS_AT_ONCE), (execution) =>
        searchRecord(client, execution, ({ settings }) => ({ ...execution, settings })).catch(passOver),
      );
      for (const run of read) runs.set(run.runId, run);
      if (read.some(isWanted)) return [...runs.values()];
    }
    const waited = performance.now() - began;
    const mayStillShow =
      waited < LAG_MS.usual || (waited < LAG_MS.firstRun && runs.size === 0 && (await hasWorker(client, agent)));
    if (!mayStillShow) return [...runs.values()];
    await sleep(POLL_MS);
  }
}

/** The server lists open runs first, so old chats would otherwise crowd out the runs of the latest deploy. */
async function latestExecutions(client: Client, agent: string): Promise<Execution[]> {
  const latest = async (status: string) => {
    const found: (Execution & { startedAt: number })[] = [];
    for await (const { execution, memo, startTime } of executions(client, [
      `WorkflowType = ${quoted(agent)}`,
      status,
    ])) {
      if (!memo?.fields?.[MEMO]) continue;
      const ids = { id: execution?.workflowId ?? '', runId: execution?.runId ?? '' };
      if (found.push({ ...ids, startedAt: Number(startTime?.seconds) }) === RUNS) break;
    }
    return found;
  };
  const both = [...(await latest("ExecutionStatus = 'Running'")), ...(await latest("ExecutionStatus != 'Running'"))];
  return both.sort((a, b) => b.startedAt - a.startedAt);
}

/** History has a tool's effect only once a call of it has been cleared. The newest run with such a call decides. */
async function refuseRead(client: Client, agent: string, tool: string, runs: readonly Run[]): Promise<void> {
  for (const run of runs) {
    const effect = await searchRecord(
      client,
      run,
      ({ calls }) => calls.findLast((call) => call.tool === tool && call.plan)?.plan?.effect,
    ).catch(passOver);
    if (effect === 'read') throw isRead(agent, tool, ` If a deploy makes it a write, ${FORCE}`);
    if (effect) return;
  }
}

async function recentAgents(client: Client): Promise<string[]> {
  const names: string[] = [];
  let listed = 0;
  for await (const { type, memo } of executions(client, [])) {
    if (type?.name && memo?.fields?.[MEMO]) names.push(type.name);
    if (++listed === RUNS_FOR_SUGGESTION) break;
  }
  return names;
}

/** A run that is gone or unreadable says nothing about names. */
const passOver = (error: unknown): undefined => void whyUnreadable(error);

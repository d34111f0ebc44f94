import type { Client } from '@temporalio/client';
import { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import { legalName } from '../api/names.js';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import { personName } from '../core/calls/approval.js';
import type { Pause } from '../format/operations.js';
import { skipsTime } from '../history/pages.js';
import { pauseId, standingPause, subjectOfPause } from '../history/pause-records.js';
import { closeRecord, openRecord, RECORD_TYPE, reopenRecord } from '../history/records.js';
import { checkAgentFilter, nameOf } from './arguments.js';
import { executions } from './listing.js';
import { checkAgainstDefinition, checkAgainstRuns } from './pause-names.js';
import { readAll } from './read-all.js';

export interface ResumeOptions {
  /** Default: every tool that is not a read. */
  tool?: string | null | undefined;
  /** Who does it. A label for the record, not an identity that is checked. */
  by: string;
}

export interface PauseOptions extends ResumeOptions {
  /** Takes the names unchecked, for an agent that has not run yet or a tool that no recent run was offered. */
  force?: boolean | undefined;
}

const resumeSchema = z.strictObject({ tool: legalName.nullable().default(null), by: personName });
const pauseSchema = resumeSchema.extend({ force: z.boolean().optional() });

const checkedName = (agent: Agent | string) => parseOrRefuse("The agent's name", legalName, nameOf(agent));

export const describePause = ({ agent, tool }: Pick<Pause, 'agent' | 'tool'>): string =>
  tool === null ? `The agent ${agent}` : `The tool ${tool} of ${agent}`;

/** The pause that stands, in a record that is open: only such a one outlasts retention, and can take a closing. */
async function reopened(client: Client, id: string) {
  for (;;) {
    const standing = await standingPause(client, id);
    if (!standing || standing.isOpen) return standing;
    await reopenRecord(client, standing);
  }
}

/** Returns the pause that stands, which is an earlier one if there was one. */
export async function pause(client: Client, given: Agent | string, options: PauseOptions): Promise<Pause> {
  const agent = checkedName(given);
  const { tool, by, force } = parseOrRefuse('The pause', pauseSchema, options);
  if (!force && typeof given !== 'string' && tool !== null) checkAgainstDefinition(given, tool);
  // The time-skipping test server cannot list runs.
  if (!force && typeof given === 'string' && !skipsTime(client)) await checkAgainstRuns(client, agent, tool);

  const id = pauseId(agent, tool);
  for (;;) {
    const earlier = await reopened(client, id);
    if (earlier) return earlier.pause;
    const wanted = { agent, tool, by, at: new Date().toISOString() };
    if (await openRecord(client, 'pause', id, wanted)) return wanted;
  }
}

export async function resume(client: Client, given: Agent | string, options: ResumeOptions): Promise<void> {
  const agent = checkedName(given);
  const { tool, by } = parseOrRefuse('The request to resume', resumeSchema, options);
  const id = pauseId(agent, tool);
  // Closing fails if somebody else resumed first, or terminated the record. Only after the first is nothing paused.
  for (let record = await reopened(client, id); record; record = await reopened(client, id)) {
    if (await closeRecord(client, record, { by })) return;
  }
  const hint =
    tool === null
      ? ' as a whole. A pause of one tool is lifted by naming that tool.'
      : ' by itself. A pause of the whole agent is lifted by naming no tool.';
  throw new UsageError(`${describePause({ agent, tool })} is not paused${hint}`, { code: 'closed' });
}

/**
 * Oldest first. A list can lag, and cannot tell a resumed record from one that was terminated, so each pause in it is
 * read again. A named agent's own is read in any case.
 */
export async function listPauses(client: Client, agent: string | undefined): Promise<Pause[]> {
  checkAgentFilter(agent);
  const ids = new Set(agent === undefined ? [] : [pauseId(agent, null)]);
  for await (const { execution } of executions(client, [`WorkflowType = '${RECORD_TYPE.pause}'`])) {
    ids.add(execution?.workflowId ?? '');
  }
  const wanted = [...ids].filter((id) => agent === undefined || subjectOfPause(id).agent === agent);
  const pauses = await readAll(wanted, async (id) => (await standingPause(client, id))?.pause);
  return pauses.sort((a, b) => a.at.localeCompare(b.at));
}

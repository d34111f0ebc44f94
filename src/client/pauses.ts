import type { Client } from '@temporalio/client';
import { z } from 'zod';
import { legalName } from '../api/names.js';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import { personName } from '../core/approval.js';
import type { Pause } from '../format/operations.js';
import { closeRecord, openRecord, pauseId, RECORD_TYPE, readRecord } from '../history/records.js';
import { executions, statusQuery } from './listing.js';
import { readAll } from './read-all.js';

export interface PauseOptions {
  /** Default: every tool that is not a read. */
  tool?: string | null | undefined;
  /** Who does it. A label for the record, not an identity that is checked. */
  by: string;
}

const schema = z.strictObject({ agent: legalName, tool: legalName.nullable().default(null), by: personName });

export const describePause = ({ agent, tool }: Pick<Pause, 'agent' | 'tool'>): string =>
  tool === null ? `The agent ${agent}` : `The tool ${tool} of ${agent}`;

async function standing(client: Client, id: string, runId?: string) {
  const record = await readRecord<Pause, unknown>(client, id, runId);
  return record?.closed ? undefined : record;
}

/** Returns the pause that stands, which is an earlier one if there was one. */
export async function pause(client: Client, agent: string, options: PauseOptions): Promise<Pause> {
  const wanted = { ...parseOrRefuse('The pause', schema, { agent, ...options }), at: new Date().toISOString() };
  const id = pauseId(agent, wanted.tool);
  if (await openRecord(client, 'pause', id, wanted)) return wanted;
  return (await standing(client, id))?.value ?? pause(client, agent, options);
}

export async function resume(client: Client, agent: string, options: PauseOptions): Promise<void> {
  const { tool, by } = parseOrRefuse('The request to resume', schema, { agent, ...options });
  const record = await standing(client, pauseId(agent, tool));
  if (record && (await closeRecord(client, record, { by }))) return;
  const hint =
    tool === null
      ? ' as a whole. A pause of one tool is lifted by naming that tool.'
      : ' by itself. A pause of the whole agent is lifted by naming no tool.';
  throw new UsageError(`${describePause({ agent, tool })} is not paused${hint}`, { code: 'closed' });
}

/** Oldest first. A list can lag, so each pause in it is read again, and a named agent's own is read in any case. */
export async function listPauses(client: Client, agent: string | undefined): Promise<Pause[]> {
  const ids = new Set(agent === undefined ? [] : [pauseId(agent, null)]);
  for await (const { execution } of executions(client, [
    `WorkflowType = '${RECORD_TYPE.pause}'`,
    statusQuery('open'),
  ])) {
    ids.add(execution?.workflowId ?? '');
  }
  const pauses = await readAll(ids, async (id) => (await standing(client, id))?.value);
  return pauses.filter((each) => agent === undefined || each.agent === agent).sort((a, b) => a.at.localeCompare(b.at));
}

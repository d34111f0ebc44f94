// Whether a pause stands. Only `resume` lifts one, so a record that was closed in any other way still counts.
import type { Client } from '@temporalio/client';
import type { Pause } from '../format/operations.js';
import { describeIfAny, type WorkflowInfo } from './describe.js';
import { isClosedByUs, recordValue } from './records.js';
import { isOpen } from './status.js';
import { optionalTsToMs } from './temporal-internals.js';
import { whyUnreadable } from './unreadable.js';

/** Neither an agent's name nor a tool's can hold a slash. */
export const pauseId = (agent: string, tool: string | null): string =>
  `loop-veto-pause/${agent}${tool === null ? '' : `/${tool}`}`;

export function subjectOfPause(id: string): Pick<Pause, 'agent' | 'tool'> {
  const [, agent = '', tool = null] = id.split('/');
  return { agent, tool };
}

export interface StandingPause {
  id: string;
  runId: string;
  pause: Pause;
  /** False if the record was closed from outside. Retention then deletes it, unless it is reopened. */
  isOpen: boolean;
}

/** `resumed` remembers each id's last resumed execution, so that asking again takes one request to the server. */
export async function standingPause(
  client: Client,
  id: string,
  resumed = new Map<string, string>(),
): Promise<StandingPause | undefined> {
  const info = (await describeIfAny(client, id))?.workflowExecutionInfo;
  const runId = info?.execution?.runId ?? '';
  if (!info || resumed.get(id) === runId) return undefined;
  if (isOpen(info) || !(await isClosedByUs(client, id, runId))) {
    return { id, runId, pause: await pauseIn(client, id, info), isOpen: isOpen(info) };
  }
  resumed.set(id, runId);
  return undefined;
}

/** A pause whose memo cannot be decoded holds all the same, since its id says what it covers. */
async function pauseIn(client: Client, id: string, info: WorkflowInfo): Promise<Pause> {
  const read = (await recordValue<Pause>(client, info).catch(whyUnreadable)) ?? 'Its record is empty.';
  if (typeof read !== 'string') return read;
  const at = new Date(optionalTsToMs(info?.startTime) ?? 0).toISOString();
  return { ...subjectOfPause(id), by: '(unreadable)', at, unreadable: read };
}

// The records of unknown writes, and the unknown writes that only a run's history shows.

import type { Client } from '@temporalio/client';
import { unhandled } from '../basics/errors.js';
import { mayHaveActed, statusOf } from '../core/calls/call.js';
import { lostCall } from '../core/calls/later.js';
import { BLANK } from '../core/record/record.js';
import type { LostCall, Resolution, StoredUnknown } from '../format/operations.js';
import type { History } from './history.js';
import { callKey, unknownId } from './keys.js';
import { readRecord } from './records.js';
import { storyOf } from './story.js';
import { timelineOf } from './timeline.js';

export const unknownRecordId = (id: string): string => `loop-veto-unknown/${id}`;

export function storedUnknown(run: string, agent: string, lost: LostCall): StoredUnknown {
  const { tool, args, at, error, user, tenant, context, ...holder } = lost;
  const idempotencyKey = callKey(lost);
  const id = unknownId(run, idempotencyKey);
  return {
    ...holder,
    write: { id, run, agent, tool, args, idempotencyKey, at: new Date(at).toISOString(), error, user, tenant, context },
  };
}

/**
 * The calls that ended `unknown`, and in a closed run those that were in flight when it closed. A handover has those
 * of earlier executions.
 */
export function unknownsIn(history: History): StoredUnknown[] {
  const timeline = timelineOf(history);
  const [began] = timeline;
  const lostAt = new Map<number, number>();
  let [record, at] = [BLANK, began.at];
  let cutOff: string | undefined;
  for (const item of storyOf(timeline)) {
    ({ record, at } = item);
    switch (item.kind) {
      case 'began':
        for (const call of record.calls) if (call.phase === 'unknown') lostAt.set(call.position, call.trial.judgedAt);
        break;
      case 'failure':
        if (item.call !== null) lostAt.set(item.call, at);
        break;
      case 'closed':
        cutOff = `its run ended ${item.status} while the call was in flight`;
        break;
      // The phases in the record say all that these change.
      case 'fact':
      case 'step':
      case 'stalled':
      case 'unpaused':
      case 'rolled':
        break;
      default:
        unhandled(item);
    }
  }
  const key = record.settings.runKey ?? began.firstRunId;
  return record.calls
    .filter((call) => mayHaveActed(call) && (cutOff !== undefined || statusOf(call) === 'unknown'))
    .map((call) =>
      storedUnknown(
        began.id,
        began.agent,
        lostCall(key, record.settings, call, lostAt.get(call.position) ?? at, cutOff),
      ),
    );
}

export interface UnknownState {
  stored?: StoredUnknown | undefined;
  /** The record that holds the resolution or will. Its `runId` is absent if it has yet to be opened. */
  record: { id: string; runId?: string };
  resolution?: Resolution;
}

/**
 * What is on record about an unknown write. Terminating its record from outside, as a batch operation on every
 * running workflow does, resolves nothing: the finding then goes in a further record.
 */
export async function stateOfUnknown(client: Client, id: string): Promise<UnknownState> {
  let stored: StoredUnknown | undefined;
  for (let recordId = unknownRecordId(id); ; recordId += '+') {
    const record = await readRecord<StoredUnknown, Omit<Resolution, 'at'>>(client, recordId);
    stored = record?.value ?? stored;
    if (!record?.closed) return { stored, record: record ?? { id: recordId } };
    const { at, closing } = record.closed;
    if (closing) return { stored, record, resolution: { happened: closing.happened, by: closing.by, at } };
  }
}

// The worker's side of the `report` step.

import { Context } from '@temporalio/activity';
import type { Json } from '../basics/json.js';
import type { LostCall } from '../format/operations.js';
import { COMPLETER } from '../format/operations.js';
import { ACTIVITY, type ToolInput } from '../format/protocol.js';
import { skipsTime } from '../history/pages.js';
import { closeRecord, openRecord } from '../history/records.js';
import { stateOfUnknown, storedUnknown, unknownRecordId } from '../history/unknown-writes.js';
import { keepLocks } from './ledger-activities.js';
import { countUnknown } from './metrics.js';
import { presentRun } from './present-run.js';
import { contextFor } from './tool-activity.js';
import { toResult } from './tool-result.js';
import type { Toolset } from './toolset.js';
import { withHeartbeats } from './with-heartbeats.js';

function stored(lost: LostCall) {
  return storedUnknown(presentRun().workflowId, Context.current().info.workflowType ?? '', lost);
}

export function unknownActivities(callersTools: () => Toolset | undefined) {
  return {
    /** Null unless the tool has a function to look its outcome up, and that finds it. */
    [ACTIVITY.reconcile]: async (input: ToolInput, tool: string): Promise<{ result: Json } | null> => {
      const reconcile = callersTools()?.reconcilers?.get(tool);
      if (!reconcile) return null;
      const given = contextFor(input);
      const found = await withHeartbeats(input.timeoutMs, (signal) => reconcile(input.args, { ...given, signal }));
      const isFound = Array.isArray(found) ? found.length > 0 : Boolean(found);
      return isFound ? { result: toResult(found) } : null;
    },
    [ACTIVITY.record]: async (lost: LostCall) => {
      const unknown = stored(lost);
      const { client } = Context.current();
      // The time-skipping server would skip to the end of the record's delay, and stop its clock there for good.
      // It cannot list records anyway, and `resolve` finds the write in its run's history.
      const isNew =
        skipsTime(client) || (await openRecord(client, 'unknown', unknownRecordId(unknown.write.id), unknown));
      if (isNew) countUnknown(lost.tool);
      await keepLocks(unknown);
    },
    /** For a write whose outcome came while it was being put on record. The run itself frees what the write holds. */
    [ACTIVITY.resolve]: async (lost: LostCall, happened: boolean) => {
      const { client } = Context.current();
      const { record, resolution } = await stateOfUnknown(client, stored(lost).write.id);
      if (record.runId && !resolution) await closeRecord(client, record, { happened, by: COMPLETER });
    },

    [ACTIVITY.notifyUnknown]: async (lost: LostCall) => {
      await callersTools()?.onUnknown?.(stored(lost).write);
    },
  };
}

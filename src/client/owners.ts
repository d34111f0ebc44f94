// Whose a workflow is, as a list or a description shows it.

import type { Client } from '@temporalio/client';
import type { StoredUnknown } from '../format/operations.js';
import { LEDGER_WORKFLOW, MEMO, OWNER_MEMO } from '../format/protocol.js';
import type { Owner } from '../format/terms.js';
import { describeIfAny, type WorkflowInfo } from '../history/describe.js';
import { memoField } from '../history/fetch.js';
import { RECORD_TYPE, recordValue } from '../history/records.js';
import { whyUnreadable } from '../history/unreadable.js';

/** Payloads are decoded in place, and the caller has yet to read these. */
function withOwnMemo(info: WorkflowInfo): WorkflowInfo {
  const fields = Object.entries(info?.memo?.fields ?? {}).map(([name, payload]) => [name, { ...payload }]);
  return { ...info, memo: { fields: Object.fromEntries(fields) } };
}

/** Whether a workflow is known to be loop-veto's. A run that another program started is not, until a worker has it. */
export const isOurs = (info: WorkflowInfo): boolean =>
  Boolean(info?.memo?.fields?.[MEMO]) ||
  [LEDGER_WORKFLOW, ...Object.values(RECORD_TYPE)].some((type) => type === info?.type?.name);

async function ownerOf(client: Client, info: WorkflowInfo): Promise<Owner | undefined> {
  if (info?.memo?.fields?.[OWNER_MEMO]) return memoField<Owner>(client, info, OWNER_MEMO);
  if (info?.type?.name === RECORD_TYPE.unknown) return ownerOfUnknown(client, info);
  // Until a worker has a run, only its input says whose it is.
  return isOurs(info) ? undefined : recordValue<Owner>(client, info);
}

/** A record that cannot be read is reported to the tenant of the run that its id names. */
async function ownerOfUnknown(client: Client, info: WorkflowInfo): Promise<Owner | undefined> {
  try {
    return (await recordValue<StoredUnknown>(client, info))?.write;
  } catch (error) {
    whyUnreadable(error);
    const id = /\/(.+)@/s.exec(info?.execution?.workflowId ?? '')?.[1];
    const run = id && (await describeIfAny(client, id));
    if (!run) throw error;
    return ownerOf(client, run.workflowExecutionInfo);
  }
}

/** Leaves `info` as it was. Throws if the owner cannot be decoded. */
export const readOwner = (client: Client, info: WorkflowInfo): Promise<Owner | undefined> =>
  ownerOf(client, withOwnMemo(info));

/** A workflow whose owner cannot be read belongs to no tenant, and not to `null` either. */
export const belongsTo = (client: Client, tenant: string | null, info: WorkflowInfo): Promise<boolean> =>
  readOwner(client, info).then(
    (owner) => (owner?.tenant ?? null) === tenant,
    (error: unknown) => {
      whyUnreadable(error);
      return false;
    },
  );

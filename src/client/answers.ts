import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { type Approval, type Denial, parseRequestId } from '../core/calls/approval.js';
import { UPDATE } from '../format/protocol.js';
import { describeDecision, stateOfRequest } from './request-state.js';
import { update } from './updates.js';

/** Sends a person's answer. If the request no longer waits, the refusal says what became of it. */
export async function answer(client: Client, kind: 'approve' | 'deny', request: string, given: Approval | Denial) {
  const { run, id } = parseRequestId(request);
  try {
    await update(client, run, UPDATE[kind], [{ ...given, id }]);
  } catch (error) {
    if (!(error instanceof UsageError && error.code === 'closed')) throw error;
    // The refusal stands even if history cannot explain it.
    const found = await stateOfRequest(client, id).catch(() => undefined);
    if (!found || found.state === 'waiting') throw error;
    // How a run ended would be taken for the outcome of an approved call.
    const tellsEnding = found.state !== 'approved' && error.message.startsWith(`Run ${run} is closed`);
    const more = tellsEnding ? error.message : /The one that waits is .*/s.exec(error.message)?.[0];
    throw new UsageError([describeDecision(found), ...(more ? [more] : [])].join(' '), { code: 'closed' });
  }
}

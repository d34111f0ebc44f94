// One workflow that cannot be read must not keep the others of its namespace from being listed.
import { isGrpcServiceError } from '@temporalio/client';
import { messageOf } from '../basics/errors.js';

/** A run, record or ledger that a list has left out, because a codec refuses it or its history cannot be followed. */
export interface Unreadable {
  /** Its workflow id. */
  id: string;
  reason: string;
}

export type OnUnreadable = (unreadable: Unreadable) => void;

/** For `catch`: why a workflow could not be read. A failure of the server is not that workflow's, and is thrown on. */
export function whyUnreadable(error: unknown): string {
  if (isGrpcServiceError(error)) throw error;
  return messageOf(error);
}

/** For `catch`, in a list that goes on without the workflow. */
export const leaveOut =
  (id: string, onUnreadable: OnUnreadable) =>
  (error: unknown): undefined =>
    void onUnreadable({ id, reason: whyUnreadable(error) });

export const describeUnreadable = ({ id, reason }: Unreadable): string =>
  `${id} is unreadable, so this list may be incomplete: ${reason}`;

export const warnOfUnreadable: OnUnreadable = (unreadable) =>
  process.emitWarning(describeUnreadable(unreadable), 'LoopVetoWarning');

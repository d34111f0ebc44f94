import { defineSearchAttributeKey } from '@temporalio/common';
import {
  ApplicationFailure,
  CancelledFailure,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { progressOf, type RunResult, resultOf } from '../core/result.js';
import type { Ending } from '../format/facts.js';
import { ENDING_ATTRIBUTE, MEMO, type RunMemo } from '../format/protocol.js';
import type { RunState } from './run-state.js';

export const setMemo = (memo: RunMemo): void => upsertMemo({ [MEMO]: memo });

/** Our client sets the memo when it starts a run. A parent workflow or the Web UI does not. */
export function markAsRun(): void {
  if (!workflowInfo().memo?.[MEMO]) setMemo({});
}

/** Finished and forbidden complete the workflow, broken fails it, and cancelled is Temporal's Canceled. */
export function finish({ record }: RunState, ending: Ending, searchable = false): RunResult {
  const { workflowId } = workflowInfo();
  setMemo({ ended: ending.ended });
  // Setting an attribute that the namespace lacks would fail every workflow task from here on.
  if (searchable) {
    upsertSearchAttributes([{ key: defineSearchAttributeKey(ENDING_ATTRIBUTE, 'KEYWORD'), value: ending.ended }]);
  }
  if (ending.ended === 'cancelled') throw new CancelledFailure('The run was cancelled');
  if (ending.ended === 'failed') {
    throw ApplicationFailure.nonRetryable(ending.reason, ending.error, progressOf(workflowId, record));
  }
  return resultOf(workflowId, record, ending.ended);
}

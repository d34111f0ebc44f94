import { defineSearchAttributeKey } from '@temporalio/common';
import {
  ApplicationFailure,
  CancelledFailure,
  patched,
  upsertMemo,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import { isObject, type JsonObject } from '../basics/json.js';
import { expectIn } from '../core/calls/call.js';
import { openCalls } from '../core/calls/later.js';
import { callAt, type RunRecord } from '../core/record/record.js';
import { progressOf, type RunResult, resultOf } from '../core/result.js';
import type { Ending, Entry, Step } from '../format/facts.js';
import {
  ATTRIBUTE,
  LABELS_MEMO,
  type Labels,
  MEMO,
  OWNER_MEMO,
  type RunMemo,
  type StoredEntry,
} from '../format/protocol.js';
import { inFormat } from '../format/versions.js';
import type { RunState } from './run-state.js';

export const setMemo = (memo: RunMemo): void => upsertMemo({ [MEMO]: memo });

/** Our client sets the memos when it starts a run. A parent workflow or the Web UI does not. */
export function markAsRun(input: unknown): void {
  const { memo } = workflowInfo();
  if (!memo?.[MEMO]) setMemo({});
  const { user, tenant } = isObject(input) ? input : ({} as JsonObject);
  // An earlier release refused such an input, and its history has no second change of the memo.
  if ((user || tenant) && !memo?.[OWNER_MEMO] && patched('owners')) upsertMemo({ [OWNER_MEMO]: { user, tenant } });
}

function labelsOf(record: RunRecord, next?: Step): Labels {
  const isPaused = next?.step === 'awaitResume' && expectIn(callAt(record, next.call), 'lapsed', 'suspended').paused;
  // An execution that rolls over stays in Temporal's lists, and it is the next one that waits.
  const isAsking = openCalls(record, 'waiting').length > 0 && next?.step !== 'rollover';
  return {
    waiting: isAsking ? 'approval' : isPaused ? 'pause' : undefined,
    vetoed: record.vetoes.length > 0 ? 'yes' : undefined,
  };
}

/**
 * Has an entry ask for the labels to be published, if it changes them. That takes commands which release 0.1 would
 * not emit on replay, so the entry needs format 2. The last entry does not ask, since `finish` publishes them.
 */
export function withLabels(entry: Entry, after: RunRecord): StoredEntry {
  const labels = labelsOf(after, entry.next);
  const published = (workflowInfo().memo?.[LABELS_MEMO] ?? {}) as Labels;
  const isSame = labels.waiting === published.waiting && labels.vetoed === published.vetoed;
  return isSame || entry.next.step === 'end' ? entry : { ...inFormat(2, entry), labels };
}

/** Setting an attribute that the namespace lacks would fail every workflow task from there on. */
function attributesOf({ stored }: RunState, labels: Labels, ended?: Ending['ended']) {
  const names = [...(stored?.attributes ?? []), ...(ended && stored?.searchable ? (['ending'] as const) : [])];
  const values = { ...labels, ending: ended };
  return names.map((name) => ({
    key: defineSearchAttributeKey(ATTRIBUTE[name], 'KEYWORD'),
    value: values[name] ?? null,
  }));
}

/** The memo serves our own lists on any namespace, and the search attributes serve the Web UI. */
export function publishLabels(run: RunState, labels: Labels, ended?: Ending['ended']): void {
  upsertMemo({ [LABELS_MEMO]: labels, ...(ended && { [MEMO]: { ended } satisfies RunMemo }) });
  const pairs = attributesOf(run, labels, ended);
  if (pairs.length > 0) upsertSearchAttributes(pairs);
}

/** The next execution has its labels from its start, so that a request is listed even if no worker takes it up. */
export function labelsToHandOver(run: RunState) {
  const { memo, typedSearchAttributes } = workflowInfo();
  const labels = labelsOf(run.record);
  const attributes = labels.waiting && {
    typedSearchAttributes: typedSearchAttributes.updateCopy(attributesOf(run, labels)),
  };
  return { memo: { ...memo, [LABELS_MEMO]: labels }, ...attributes };
}

/** Finished and forbidden complete the workflow, broken fails it, and cancelled is Temporal's Canceled. */
export function finish(run: RunState, ending: Ending): RunResult {
  const { record } = run;
  const { workflowId } = workflowInfo();
  publishLabels(run, labelsOf(record), ending.ended);
  if (ending.ended === 'cancelled') throw new CancelledFailure('The run was cancelled');
  if (ending.ended === 'failed') {
    throw ApplicationFailure.nonRetryable(ending.reason, ending.error, progressOf(workflowId, record));
  }
  return resultOf(workflowId, record, ending.ended);
}

// How an execution begins, and how it is linked to the others of its run.

import { UsageError } from '../basics/errors.js';
import type { Handover } from '../format/handover.js';
import { MEMO, ROLLOVER_MEMO } from '../format/protocol.js';
import { handoverIn } from '../format/read-handover.js';
import { type History, type HistoryEvent, timeOf, valueIn } from './history.js';

/** The start of an execution. */
export interface Beginning {
  kind: 'began';
  at: number;
  id: string;
  runId: string;
  firstRunId: string;
  agent: string;
  marked: boolean;
  /** Counts the executions of a run that rolls over, from 1. */
  execution: number;
  /** Both are set if the execution goes on from a rollover, and neither for a cron firing or a retry. */
  previous?: string;
  handover?: Handover;
}

export function readBeginning(event: HistoryEvent): Beginning | undefined {
  const began = event.workflowExecutionStartedEventAttributes;
  if (!began) return undefined;
  const input = valueIn(began.input?.payloads?.[0]);
  const previous = (began.attempt ?? 1) <= 1 && !began.cronSchedule && began.continuedExecutionRunId;
  const handover = previous ? handoverIn(input) : undefined;
  return {
    at: timeOf(event),
    kind: 'began',
    id: began.workflowId ?? '',
    runId: began.originalExecutionRunId ?? '',
    firstRunId: began.firstExecutionRunId ?? '',
    agent: began.workflowType?.name ?? '',
    marked: Boolean(began.memo?.fields?.[MEMO]),
    execution: (handover?.record.execution.number ?? 0) + 1,
    ...(previous && handover && { previous, handover }),
  };
}

export function beginningOf(history: History): Beginning {
  const began = readBeginning(history?.events?.[0] ?? {});
  if (!began) throw new UsageError('The history does not begin with the start of a workflow.');
  return began;
}

/** Some servers close a cron firing or a failed attempt with the same event, and then add its result or failure. */
export function rolloverIn({
  workflowExecutionContinuedAsNewEventAttributes: close,
}: HistoryEvent): string | undefined {
  const isRollover = close?.memo?.fields?.[ROLLOVER_MEMO] && !close.failure && !close.lastCompletionResult;
  return (isRollover && close.newExecutionRunId) || undefined;
}

/** The run id of the execution that this one rolled over to, if it did. */
export const successorOf = ({ events }: History): string | undefined => rolloverIn(events?.at(-1) ?? {});

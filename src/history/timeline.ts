import type { ProtoFailure } from '@temporalio/common';
import { UsageError } from '../basics/errors.js';
import { fold, foldEntry } from '../core/record/fold.js';
import type { RunRecord } from '../core/record/record.js';
import type { Unfinished } from '../core/result.js';
import { type Entry, FORMAT, type Replied, type Returned } from '../format/facts.js';
import type { Wire } from '../format/messages.js';
import { ACTIVITY, MEMO } from '../format/protocol.js';
import { type History, type HistoryEvent, timeOf, valueIn } from './history.js';

export interface Attempts {
  /** The number of the last attempt. */
  attempt: number;
  /** Why the latest attempt that failed did. */
  lastFailure: string | null;
}

/** What a history event means for a run. */
export type Moment = { at: number } & (
  | { kind: 'began'; id: string; runId: string; agent: string; input: unknown; marked: boolean }
  | { kind: 'entry'; entry: Entry; build: string | null }
  | ({ kind: 'result'; fact: Replied | Returned } & Attempts)
  /** `call` is null for a model call. */
  | ({ kind: 'failure'; call: number | null; wire: Wire | undefined } & Attempts)
  | { kind: 'stalled'; cause: string }
  | { kind: 'closed'; status: 'completed' | Unfinished; reason: string | null }
);

export function foldMoment(record: RunRecord, moment: Moment): RunRecord {
  if (moment.kind === 'entry') return foldEntry(record, moment.entry);
  return moment.kind === 'result' ? fold(record, moment.fact) : record;
}

export function messageIn(failure: ProtoFailure | null | undefined): string | null {
  if (!failure) return null;
  return valueIn<{ message?: string }>(failure.encodedAttributes)?.message ?? failure.message ?? null;
}

/** Turns the events of one history into moments, one event at a time. */
export class MomentReader {
  private build: string | null = null;
  /** The model and tool activities that have not ended, by the id of the event that scheduled them. */
  private readonly open = new Map<string, Attempts & { call: number | null }>();
  private journalled = false;

  read(event: HistoryEvent): Moment | undefined {
    const at = timeOf(event);
    const began = event.workflowExecutionStartedEventAttributes;
    if (began) {
      const identity = { id: began.workflowId ?? '', runId: began.originalExecutionRunId ?? '' };
      const input = valueIn(began.input?.payloads?.[0]);
      const marked = Boolean(began.memo?.fields?.[MEMO]);
      return { at, kind: 'began', ...identity, agent: began.workflowType?.name ?? '', input, marked };
    }
    const task = event.workflowTaskCompletedEventAttributes;
    if (task)
      this.build = task.deploymentVersion?.buildId || task.workerVersion?.buildId || task.binaryChecksum || null;
    const cause = messageIn(event.workflowTaskFailedEventAttributes?.failure);
    if (cause) return { at, kind: 'stalled', cause };
    return this.readMarker(event, at) ?? this.readActivity(event, at) ?? readClose(event, at);
  }

  private readMarker({ markerRecordedEventAttributes: marker }: HistoryEvent, at: number): Moment | undefined {
    if (marker?.markerName !== 'core_local_activity') return undefined;
    const about = valueIn<{ activity_type: string; attempt: number }>(marker.details?.data?.payloads?.[0]);
    const result = marker.details?.result?.payloads?.[0];
    if (about?.activity_type !== ACTIVITY.journal) {
      const fact = this.journalled ? valueIn<Returned>(result) : undefined;
      return fact?.type === 'returned'
        ? { at, kind: 'result', fact, attempt: about?.attempt ?? 1, lastFailure: null }
        : undefined;
    }
    const entry = valueIn<Entry | null>(result);
    if (!entry) return undefined;
    const [first] = entry.facts;
    if (first?.type === 'started' && first.format > FORMAT) {
      throw new UsageError(`This run is stored in format ${first.format}. Upgrade loop-veto to read it.`);
    }
    this.journalled = true;
    return { at: entry.at, kind: 'entry', entry, build: this.build };
  }

  private readActivity(event: HistoryEvent, at: number): Moment | undefined {
    const scheduled = event.activityTaskScheduledEventAttributes;
    const name = scheduled?.activityType?.name;
    if (name && this.journalled && (name === ACTIVITY.model || !name.includes(':'))) {
      const call = name === ACTIVITY.model ? null : valueIn<{ call?: number }>(scheduled.input?.payloads?.[0])?.call;
      if (call !== undefined) this.open.set(String(event.eventId), { call, attempt: 1, lastFailure: null });
    }
    const started = event.activityTaskStartedEventAttributes;
    const completed = event.activityTaskCompletedEventAttributes;
    const failed = event.activityTaskFailedEventAttributes ?? event.activityTaskTimedOutEventAttributes;
    const key = String((started ?? completed ?? failed)?.scheduledEventId);
    const activity = this.open.get(key);
    if (!activity) return undefined;
    if (started) {
      this.open.set(key, { ...activity, attempt: started.attempt ?? 1, lastFailure: messageIn(started.lastFailure) });
      return undefined;
    }
    this.open.delete(key);
    const { call, ...attempts } = activity;
    const fact = valueIn<Replied | Returned>(completed?.result?.payloads?.[0]);
    if (fact) return { at, kind: 'result', fact, ...attempts };
    const wire = valueIn<Wire>(failed?.failure?.applicationFailureInfo?.details?.payloads?.[0]);
    return { at, kind: 'failure', call, wire, ...attempts, lastFailure: messageIn(failed?.failure) };
  }
}

function readClose(event: HistoryEvent, at: number): Moment | undefined {
  const closed = { at, kind: 'closed', reason: null } as const;
  const failed = event.workflowExecutionFailedEventAttributes;
  const terminated = event.workflowExecutionTerminatedEventAttributes;
  if (failed) return { ...closed, status: 'failed', reason: messageIn(failed.failure) };
  if (terminated) return { ...closed, status: 'terminated', reason: terminated.reason || null };
  if (event.workflowExecutionCompletedEventAttributes ?? event.workflowExecutionContinuedAsNewEventAttributes) {
    return { ...closed, status: 'completed' };
  }
  if (event.workflowExecutionCanceledEventAttributes) return { ...closed, status: 'cancelled' };
  return event.workflowExecutionTimedOutEventAttributes ? { ...closed, status: 'timed_out' } : undefined;
}

export type Beginning = Extract<Moment, { kind: 'began' }>;

/** The moments of a run's history. Throws a `UsageError` for any other history. */
export function momentsOf(history: History): [Beginning, ...Moment[]] {
  const reader = new MomentReader();
  const [began, ...rest] = (history.events ?? []).flatMap((event) => reader.read(event) ?? []);
  if (began?.kind !== 'began') throw new UsageError('The history does not begin with the start of a workflow.');
  if (began.marked || rest.some((moment) => moment.kind === 'entry')) return [began, ...rest];
  throw new UsageError(`${began.id} is a workflow of type ${began.agent}, not a loop-veto run.`);
}

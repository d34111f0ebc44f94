import type { ProtoFailure } from '@temporalio/common';
import { UsageError } from '../basics/errors.js';
import type { Unfinished } from '../core/result.js';
import type { Entry, Replied, Returned } from '../format/facts.js';
import type { Wire } from '../format/messages.js';
import { ACTIVITY } from '../format/protocol.js';
import type { Effect } from '../format/terms.js';
import { readEntry } from '../format/versions.js';
import { type Beginning, beginningOf, readBeginning, rolloverIn } from './beginning.js';
import { type History, type HistoryEvent, timeOf, valueIn } from './history.js';
import { MARKER } from './temporal-internals.js';

export const PAUSED = 'an operator has paused the workflow in Temporal';

/** A first task that is scheduled this long after the start was put off, by a cron schedule or a start delay. */
const PUT_OFF_MS = 500;

export interface Attempts {
  /** The number of the last attempt. */
  attempt: number;
  /** Why the latest attempt that failed did. */
  lastFailure: string | null;
}

/** What a history event means for a run. Readers take these in through a `Story`. */
export type TimelineItem = { at: number } & (
  | Beginning
  | { kind: 'entry'; entry: Entry; build: string | null }
  | ({ kind: 'result'; fact: Replied | Returned } & Attempts)
  /** `call` is null for a model call. */
  | ({ kind: 'failure'; call: number | null; wire: Wire | undefined } & Attempts)
  /** A workflow task failed, or an operator paused the workflow. */
  | { kind: 'stalled'; cause: string }
  | { kind: 'unpaused' }
  /** The run goes on in the execution with this run id. */
  | { kind: 'rolled'; next: string }
  | { kind: 'closed'; status: 'completed' | Unfinished; reason: string | null }
);

export function messageIn(failure: ProtoFailure | null | undefined): string | null {
  if (!failure) return null;
  return valueIn<{ message?: string }>(failure.encodedAttributes)?.message ?? failure.message ?? null;
}

/** A look-up's activity has a negative position. The journal holds what it found. */
const isLookup = (call: number | null): boolean => call !== null && call < 0;

/** Turns the events of one history into the items of a timeline, one event at a time. */
export class TimelineReader {
  private build: string | null = null;
  /** The model and tool activities that have not ended, by the id of the event that scheduled them. */
  private readonly open = new Map<string, Attempts & { call: number | null; isAwaited: boolean }>();
  /** The facts of this execution so far. */
  private seen = 0;
  private journalled = false;

  /** Throws a `UsageError` if the run counted other facts than this reader has. */
  read(event: HistoryEvent): TimelineItem | undefined {
    const item = this.itemIn(event);
    if (item?.kind === 'result') this.seen++;
    if (item?.kind !== 'entry') return item;
    const { seen = this.seen, facts } = item.entry;
    if (seen !== this.seen) {
      throw new UsageError(
        `This history cannot be shown truly: by event ${event.eventId} its run had taken in ${seen} facts, and this reader finds ${this.seen}.`,
      );
    }
    this.seen += facts.length;
    return item;
  }

  private itemIn(event: HistoryEvent): TimelineItem | undefined {
    const at = timeOf(event);
    if (event.workflowExecutionStartedEventAttributes) return readBeginning(event);
    const next = rolloverIn(event);
    if (next) return { at, kind: 'rolled', next };
    const task = event.workflowTaskCompletedEventAttributes;
    if (task)
      this.build = task.deploymentVersion?.buildId || task.workerVersion?.buildId || task.binaryChecksum || null;
    const cause = messageIn(event.workflowTaskFailedEventAttributes?.failure);
    if (cause) return { at, kind: 'stalled', cause };
    const paused = event.workflowExecutionPausedEventAttributes;
    if (paused) return { at, kind: 'stalled', cause: `${PAUSED}${paused.reason ? ` (${paused.reason})` : ''}` };
    if (event.workflowExecutionUnpausedEventAttributes) return { at, kind: 'unpaused' };
    return this.readMarker(event, at) ?? this.readActivity(event, at) ?? readClose(event, at);
  }

  private readMarker({ markerRecordedEventAttributes: marker }: HistoryEvent, at: number): TimelineItem | undefined {
    if (marker?.markerName !== MARKER.localActivity) return undefined;
    const about = valueIn<{ activity_type: string; attempt: number }>(marker.details?.data?.payloads?.[0]);
    const result = marker.details?.result?.payloads?.[0];
    if (about?.activity_type !== ACTIVITY.journal) {
      const fact = this.journalled ? valueIn<Returned>(result) : undefined;
      return fact?.type === 'returned' && !isLookup(fact.call)
        ? { at, kind: 'result', fact, attempt: about?.attempt ?? 1, lastFailure: null }
        : undefined;
    }
    const entry = valueIn<Entry | null>(result);
    if (!entry) return undefined;
    this.journalled = true;
    return { at: entry.at, kind: 'entry', entry: readEntry(entry), build: this.build };
  }

  private readActivity(event: HistoryEvent, at: number): TimelineItem | undefined {
    const scheduled = event.activityTaskScheduledEventAttributes;
    const name = scheduled?.activityType?.name;
    if (name && this.journalled && (name === ACTIVITY.model || !name.includes(':'))) {
      const { call, effect = 'read' }: { call?: number | null; effect?: Effect } =
        name === ACTIVITY.model ? { call: null } : (valueIn(scheduled.input?.payloads?.[0]) ?? {});
      if (call !== undefined && !isLookup(call))
        this.open.set(String(event.eventId), { call, isAwaited: effect !== 'read', attempt: 1, lastFailure: null });
    }
    // A run waits for a write that it has cancelled. It goes on without a reply or a read, though one may still land.
    const cancelled = String(event.activityTaskCancelRequestedEventAttributes?.scheduledEventId);
    if (!this.open.get(cancelled)?.isAwaited) this.open.delete(cancelled);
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
    const { call, isAwaited, ...attempts } = activity;
    const fact = valueIn<Replied | Returned>(completed?.result?.payloads?.[0]);
    if (fact) return { at, kind: 'result', fact, ...attempts };
    const wire = valueIn<Wire>(failed?.failure?.applicationFailureInfo?.details?.payloads?.[0]);
    return { at, kind: 'failure', call, wire, ...attempts, lastFailure: messageIn(failed?.failure) };
  }
}

function readClose(event: HistoryEvent, at: number): TimelineItem | undefined {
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

export type Timeline = [Beginning, ...TimelineItem[]];

/** The timeline of one execution of a run. Throws a `UsageError` for any other history. */
export function timelineOf(history: History): Timeline {
  const began = beginningOf(history);
  const reader = new TimelineReader();
  const rest = (history.events ?? []).slice(1).flatMap((event) => reader.read(event) ?? []);
  const firstTask = history.events?.find((event) => event.workflowTaskScheduledEventAttributes);
  if (firstTask && timeOf(firstTask) - began.at > PUT_OFF_MS) began.at = timeOf(firstTask);
  if (began.marked || rest.some((item) => item.kind === 'entry')) return [began, ...rest];
  if (!history.events?.some((event) => event.workflowTaskCompletedEventAttributes)) {
    throw new UsageError(
      `${began.id} is a workflow of type ${began.agent} that no worker has begun, so it has no trace.`,
    );
  }
  throw new UsageError(`${began.id} is a workflow of type ${began.agent}, not a loop-veto run.`);
}

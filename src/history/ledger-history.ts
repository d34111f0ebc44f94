import { applyAsFirstVersion, asFirstVersion } from '../budgets/first-version.js';
import { apply, book, type HoldRequest, type Ledger } from '../budgets/ledger.js';
import { RELEASE_SIGNAL } from '../format/protocol.js';
import { type History, timeOf, valueIn } from './history.js';
import { MARKER } from './temporal-internals.js';

/** Plays a ledger's requests again, as its workflow did. A query would need a worker. */
export function ledgerIn(history: History): Ledger | undefined {
  const events = history.events ?? [];
  const carried = valueIn<Ledger>(events[0]?.workflowExecutionStartedEventAttributes?.input?.payloads?.[0]);
  if (!carried) return undefined;
  const patch = events.find((event) => event.markerRecordedEventAttributes?.markerName === MARKER.patch);
  const patchedFrom = Number(patch?.markerRecordedEventAttributes?.workflowTaskCompletedEventId ?? Infinity);
  const firstTask = events.find((event) => event.workflowTaskCompletedEventAttributes);

  let ledger = firstTask && Number(firstTask.eventId) < patchedFrom ? asFirstVersion(carried) : carried;
  let now = 0;
  /** A signal takes effect in the next workflow task. */
  const signalled: HoldRequest[] = [];
  for (const event of events) {
    const isPatched = Number(event.eventId) >= patchedFrom;
    const signal = event.workflowExecutionSignaledEventAttributes;
    const update = event.workflowExecutionUpdateAcceptedEventAttributes?.acceptedRequest?.input;
    if (event.workflowTaskStartedEventAttributes) now = timeOf(event);
    if (signal?.signalName === RELEASE_SIGNAL) {
      signalled.push(...(valueIn<HoldRequest[]>(signal.input?.payloads?.[0]) ?? []));
    }
    const releases = event.workflowTaskCompletedEventAttributes ? signalled.splice(0) : [];
    const requests = valueIn<HoldRequest[]>(update?.args?.payloads?.[0]) ?? (isPatched ? releases : []);
    ({ ledger } = book(ledger, requests, now, isPatched ? apply : applyAsFirstVersion));
  }
  return book(ledger, signalled, timeOf(events.at(-1) ?? {})).ledger;
}

// Temporal has no request for a history from an event id, and the token that comes with a page may point past events
// that no page has given. Server 1.31 adds one page of what was written during a read, and moves the token past it all.
// So a follower says itself where to go on. The token is the server's protobuf message `HistoryContinuation`, in which
// a field that is repeated takes its last value.

/** The token begins with field 1, the 36 characters of a run id. */
const BEGINNING = [0x0a, 36];
const NEXT_EVENT_ID = 0x18;
/** With these two the server begins a new read at that id: `is_workflow_running`, and no `persistence_token`. */
const NEW_READ = [0x28, 1, 0x32, 0];

const varint = (value: number): number[] => (value < 128 ? [value] : [(value & 127) | 128, ...varint(value >>> 7)]);

/**
 * Turns any token of a history into one that waits for `eventId`, which has to be the first of a batch. Undefined for
 * a token of another make, such as the time-skipping server's.
 */
export function tokenFor(eventId: number, token: Uint8Array | undefined): Uint8Array | undefined {
  if (!token || BEGINNING.some((byte, index) => token[index] !== byte)) return undefined;
  return Uint8Array.of(...token, NEXT_EVENT_ID, ...varint(eventId), ...NEW_READ);
}

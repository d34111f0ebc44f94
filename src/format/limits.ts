import { type Json, nestsDeeperThan } from '../basics/json.js';

const KB = 1024;
const MB = 1024 * KB;

/** Temporal refuses a payload over 2 MB and kills a history at 50 MB or 51,200 events. These stay below. */
export const LIMITS = {
  promptBytes: 512 * KB,
  contextBytes: 32 * KB,
  argsBytes: 512 * KB,
  responseBytes: 512 * KB,
  resultBytes: MB,
  /** A result once it is escaped as JSON, which can make it six times as long. It leaves room for a base64 codec. */
  storedResultBytes: 1_500_000,
  /** MySQL's visibility store holds 64 KB of memo in all, and a codec may make a value larger. */
  memoBytes: 24 * KB,
  noteBytes: 2 * KB,
  depth: 64,
  callsPerReply: 128,
  /** How often the hooks may hand a changed value on to each other, and how often one hook may go over its own. */
  replacements: 8,
  passes: 1000,
  /** For each hook, in one judgement. */
  lookups: 32,
  /** What a look-up asks, and what it finds. */
  lookupBytes: 256 * KB,
  /** How often one call is judged again: after approvals, and after lapses. */
  rounds: 20,
  /** How often one request is refused, and then changed and sent again. */
  remedies: 4,
  /** A workflow task ends once it has stored this much. One more value may follow, and gRPC takes 4 MB. */
  entryBytes: 512 * KB,
  /** Ten updates of this size fit in a workflow task. A larger one has to ask for room. */
  smallUpdateBytes: 64 * KB,
  /** The messages that may wait to be read. */
  waitingBytes: 2 * MB,
  historyBytes: 40 * MB,
  historyEvents: 48_000,
  /** A run that rolls over does so at either of these, which keeps a replay to a second or two. */
  rolloverEvents: 1000,
  rolloverBytes: 8 * MB,
  /** What a run hands to its next execution. It leaves room for a codec that writes base64. */
  carriedBytes: 1400 * KB,
  /** Of that, the arguments of the calls that are in no transcript any more. */
  carriedArgsBytes: 700 * KB,
  /** The results of finished tasks that a run which rolls over keeps for its hooks. */
  taskResultBytes: 500 * KB,
  /** The most that one call can add to history: its result, and a hook's replacement of it. */
  callBytes: 4 * MB,
  /** Temporal accepts 2,000 updates in a workflow. */
  updates: 1_900,
  waitingMessages: 50,
  /** The requests for approval that may wait in one run. */
  waitingCalls: 50,
  /** The messages that a conversation can be given from elsewhere. */
  recalledMessages: 1000,
} as const;

const encoder = new TextEncoder();

/** The size of `text` in UTF-8. A long one is encoded a piece at a time, so that no copy of it is made. */
export function byteLength(text: string): number {
  if (text.length <= MB) return encoder.encode(text).length;
  const piece = new Uint8Array(MB);
  let bytes = 0;
  for (let at = 0; at < text.length; ) {
    const { read, written } = encoder.encodeInto(text.slice(at, at + MB + 1), piece);
    at += read;
    bytes += written;
  }
  return bytes;
}

export const storedSize = (value: unknown): number => byteLength(JSON.stringify(value) ?? '');

/**
 * At least the stored size of a value, found without writing it out, which shows that most values fit. It is infinite
 * for one that nests too deep or is not plain data.
 */
function mostBytes(value: unknown, levels: number = LIMITS.depth): number {
  // An escape has six characters, and a number at most 25.
  if (typeof value === 'string') return 6 * value.length + 2;
  if (value === null || value === undefined || typeof value === 'number' || typeof value === 'boolean') return 25;
  if (typeof value !== 'object' || levels === 0 || 'toJSON' in value) return Infinity;
  let bytes = 2;
  if (Array.isArray(value)) {
    for (const item of value) if (bytes < Infinity) bytes += 1 + mostBytes(item, levels - 1);
  } else {
    for (const key in value)
      if (bytes < Infinity) bytes += 6 * key.length + 4 + mostBytes(Object(value)[key], levels - 1);
  }
  return bytes;
}

/** The longest start of `text` that fits in `bytes`, never ending inside a character. */
export const head = (text: string, bytes: number): string =>
  text.length * 3 <= bytes ? text : text.slice(0, encoder.encodeInto(text, new Uint8Array(bytes)).read);

/** Cuts a long text and says so at its end. `isWhole` is false if the text is itself only the start of a longer one. */
export function cut(text: string, bytes: number = LIMITS.noteBytes, { isWhole = true } = {}): string {
  const kept = head(text, bytes);
  if (kept === text && isWhole) return text;
  return `${kept}\n[cut: ${byteLength(kept)} of ${isWhole ? '' : 'at least '}${byteLength(text)} bytes shown]`;
}

/** As much of a result's text as history can hold. */
export function fitText(text: string, options?: { isWhole: boolean }): string {
  let bytes: number = LIMITS.resultBytes;
  while (storedSize(head(text, bytes)) > LIMITS.storedResultBytes) bytes = Math.floor(bytes * 0.75);
  return cut(text, bytes, options);
}

/** A result that history can hold: whole if it fits, and otherwise the start of its text. */
export function fitResult(result: Json): Json {
  if (mostBytes(result) <= LIMITS.resultBytes) return result;
  if (typeof result === 'string') return fitText(result);
  const text = JSON.stringify(result);
  return byteLength(text) <= LIMITS.resultBytes && !nestsDeeperThan(LIMITS.depth, result) ? result : fitText(text);
}

/** Why a value is too large to accept, if it is. */
export function oversized(what: string, value: unknown, bytes: number): string | undefined {
  if (mostBytes(value) <= bytes) return undefined;
  if (nestsDeeperThan(LIMITS.depth, value)) return `${what} nests more than ${LIMITS.depth} levels deep`;
  const size = storedSize(value);
  return size > bytes ? `${what} is ${Math.ceil(size / KB)} KB, over the limit of ${bytes / KB} KB` : undefined;
}

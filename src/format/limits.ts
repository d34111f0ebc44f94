import { asText, type Json, nestsDeeperThan } from '../basics/json.js';

const KB = 1024;
const MB = 1024 * KB;

/** Temporal refuses a payload over 2 MB and kills a history at 50 MB or 51,200 events. These stay below. */
export const LIMITS = {
  promptBytes: 512 * KB,
  contextBytes: 32 * KB,
  argsBytes: 512 * KB,
  responseBytes: 512 * KB,
  resultBytes: MB,
  /** A result once it is escaped as JSON, which can make it six times as long. */
  storedResultBytes: 2_020_000,
  noteBytes: 2 * KB,
  depth: 64,
  callsPerReply: 128,
  replacements: 8,
  /** Adjacent decisions share a journal entry up to this size. */
  entryBytes: 512 * KB,
  historyBytes: 40 * MB,
  historyEvents: 48_000,
  /** The most that one call can add to history: its result, and a hook's replacement of it. */
  callBytes: 4 * MB,
  /** Temporal accepts 2,000 updates in a workflow. */
  updates: 1_900,
  waitingMessages: 50,
} as const;

const encoder = new TextEncoder();

export const byteLength = (text: string): number => encoder.encode(text).length;

export const storedSize = (value: unknown): number => byteLength(JSON.stringify(value) ?? '');

/** The longest start of `text` that fits in `bytes`, never ending inside a character. */
export const head = (text: string, bytes: number): string =>
  text.length * 3 <= bytes ? text : text.slice(0, encoder.encodeInto(text, new Uint8Array(bytes)).read);

/** Cuts a long text and says so at its end. */
export function cut(text: string, bytes: number = LIMITS.noteBytes): string {
  const kept = head(text, bytes);
  return kept === text ? text : `${kept}\n[cut: ${byteLength(kept)} of ${byteLength(text)} bytes shown]`;
}

/** A result that history can hold: whole if it fits, and otherwise the start of its text. */
export function fitResult(result: Json): Json {
  const text = asText(result);
  let bytes: number = LIMITS.resultBytes;
  if (byteLength(text) <= bytes && !nestsDeeperThan(LIMITS.depth, result) && typeof result !== 'string') {
    return result;
  }
  while (storedSize(head(text, bytes)) > LIMITS.storedResultBytes) bytes = Math.floor(bytes * 0.75);
  return cut(text, bytes);
}

/** Why a value is too large to accept, if it is. */
export function oversized(what: string, value: unknown, bytes: number): string | undefined {
  if (nestsDeeperThan(LIMITS.depth, value)) return `${what} nests more than ${LIMITS.depth} levels deep`;
  const size = storedSize(value);
  return size > bytes ? `${what} is ${Math.ceil(size / KB)} KB, over the limit of ${bytes / KB} KB` : undefined;
}

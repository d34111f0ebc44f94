import { randomUUID } from 'node:crypto';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { messageOf } from '../basics/errors.js';
import { parseJson } from '../basics/json.js';
import { LIMITS } from '../format/limits.js';
import { decodeMessage, type Encoding, encodeMessage, hasCodec, inOrder, isEncoded } from './encoding.js';
import type { TextStream } from './text-stream.js';

/** A piece of a reply that is being written. */
export interface Delta {
  exchange: number;
  turn: number;
  /** Differs for every try at the turn: a retry, or the next model of a fallback. A new try begins its text anew. */
  attempt: string;
  /** The length of this try's text before this piece. If a reader has less, it has missed a piece. */
  offset: number;
  text: string;
}

const deltaSchema = z.object({
  exchange: z.int(),
  turn: z.int(),
  attempt: z.string(),
  offset: z.int(),
  text: z.string(),
});

/** How long a reader waits for its subscription before it goes on without. */
const SUBSCRIBE_MS = 1000;
/** A reader that has this many deltas unread misses the next ones. */
const MOST_UNREAD = 10_000;

export const channelOf = (namespace: string, id: string): string => `loop-veto:${encodeURIComponent(namespace)}:${id}`;

const warned = new WeakSet<TextStream>();

function warnOnce(stream: TextStream, error: unknown): void {
  if (!warned.has(stream)) process.emitWarning(`Replies are not streamed: ${messageOf(error)}`, 'LoopVetoWarning');
  warned.add(stream);
}

/** Makes the `onText` of one turn's request. It never throws and never waits. */
export function publisherOf(
  stream: TextStream,
  channel: string,
  at: Pick<Delta, 'exchange' | 'turn'>,
  encoding: Encoding,
) {
  const warn = (error: unknown) => warnOnce(stream, error);
  const send = async (message: string) => stream.publish(channel, message);
  const publishAsItIs = (message: string) => void send(message).catch(warn);
  const publish = hasCodec(encoding)
    ? inOrder((message) => encodeMessage(message, encoding), publishAsItIs, warn)
    : publishAsItIs;
  let current: { key: unknown; attempt: string; offset: number } | undefined;
  return (text: string, key?: unknown): void => {
    if (!current || current.key !== key) current = { key, attempt: randomUUID(), offset: 0 };
    const { attempt, offset } = current;
    current.offset += text.length;
    // A longer reply will not be accepted, and a model that never ends must not fill its readers.
    if (!text || current.offset > LIMITS.responseBytes) return;
    publish(JSON.stringify({ ...at, attempt, offset, text }));
  };
}

const parseDelta = (message: string): Delta | undefined => deltaSchema.safeParse(parseJson(message)).data;

/** The deltas of a channel, until `signal` aborts or the reader leaves its loop. With no stream there are none. */
export async function readDeltas(
  stream: TextStream | undefined,
  channel: string,
  signal: AbortSignal,
  encoding: Encoding,
): Promise<AsyncIterable<Delta>> {
  if (!stream || signal.aborted) return Readable.from([]);
  const unread = new Readable({ objectMode: true, read() {} });
  const subscription = new AbortController();
  const end = () => {
    subscription.abort();
    unread.push(null);
  };
  signal.addEventListener('abort', end, { signal: subscription.signal });
  unread.once('close', () => subscription.abort());

  const take = (message: string) => {
    const delta = !subscription.signal.aborted && unread.readableLength < MOST_UNREAD && parseDelta(message);
    if (delta) unread.push(delta);
  };
  const warn = (error: unknown) => warnOnce(stream, error);
  const takeEncoded = inOrder((message) => decodeMessage(message, encoding), take, warn);
  const listener = (message: string) => (isEncoded(message) ? takeEncoded(message) : take(message));
  const subscribe = async () => stream.subscribe(channel, listener, subscription.signal);
  const waiting = new AbortController();
  await Promise.race([subscribe().catch(warn), sleep(SUBSCRIBE_MS, undefined, { signal: waiting.signal })]);
  waiting.abort();
  return unread;
}

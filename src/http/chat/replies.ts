// Feeds a response from a run's history and from its deltas.
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../basics/errors.js';
import type { AgentClient } from '../../client/agent-client.js';
import { RunError } from '../../core/result.js';
import type { Exchange } from './exchange.js';
import type { ChatReader, ChatReaders } from './readers.js';
import { EDITED, Refusal } from './refusal.js';
import type { ReplyStream } from './reply-stream.js';

/** How often a new chat's run is looked for while it is being started. */
const POLL_MS = 25;

/** Hands every delta to the stream's writer, from when this resolves, and calls `onDelta` after each. */
export async function listen(agents: AgentClient, id: string, stream: ReplyStream, onDelta: () => void): Promise<void> {
  const deltas = await agents.deltas(id, stream.signal);
  void (async () => {
    for await (const delta of deltas) {
      stream.writer.hear(delta);
      onDelta();
    }
  })();
}

export async function readOn(reader: ChatReader, stream: ReplyStream, write: () => void): Promise<void> {
  for (write(); !stream.signal.aborted && !reader.view.isClosed; write()) await reader.next();
}

/** Sends a reply that is under way, from its first part. A text that has begun is sent once it is whole. */
export async function resume(
  agents: AgentClient,
  id: string,
  reader: ChatReader,
  exchange: Exchange,
  stream: ReplyStream,
) {
  reader.watchUntil(stream.signal);
  const write = () => stream.write(exchange);
  await listen(agents, id, stream, write);
  await readOn(reader, stream, write);
}

/** A message as it was posted to the run with this `id`. `isRepeated` is the browser's word that it has sent it before. */
interface Posted {
  id: string;
  messageId: string;
  digest: string;
  isRepeated: boolean;
}

/** A run answers an id that it has seen whatever the text, so an edit would get the reply to the old one. */
function exchangeOf(reader: ChatReader | undefined, { messageId, digest }: Posted): Exchange | undefined {
  const exchange = reader?.view.exchangeOf(messageId);
  if (exchange?.digests.length && !exchange.digests.includes(digest)) throw new Refusal(400, EDITED);
  return exchange;
}

const mayBeTriedAgain = ({ ending }: Exchange) => ending?.ended === 'failed' || ending?.ended === 'vetoed';

/** Sends a message with `chat`, and its reply to the stream. The message goes even if the browser has left. */
export async function reply(
  agents: AgentClient,
  readers: ChatReaders,
  posted: Posted,
  chat: (signal: AbortSignal) => Promise<unknown>,
  stream: ReplyStream,
): Promise<void> {
  const { id } = posted;
  // A new message does not wait for history. A repeated one does, so that an edit does not try the old text again.
  if (posted.isRepeated) exchangeOf(await readers.open(agents.temporal, id, stream.signal), posted);
  let reader: ChatReader | undefined;
  let exchange: Exchange | undefined;
  let isAnswered = false;
  const write = () => {
    if (exchange) stream.write(exchange);
    else if (!reader) stream.writer.guess();
  };
  function findAndWrite(): void {
    const found = exchange ?? exchangeOf(reader, posted);
    // Until the run has answered this request, a failure in history may be the one that it is about to try again.
    if (found && (isAnswered || reader?.view.isClosed || !mayBeTriedAgain(found))) exchange = found;
    write();
  }
  await listen(agents, id, stream, write);

  // `chat` waits for as long as an approval does, which is of no use once history has the message. And a message
  // that the browser was told has failed should not be delivered later.
  const waiting = new AbortController();
  stream.signal.addEventListener(
    'abort',
    () => (exchange || stream.signal.reason instanceof Refusal) && waiting.abort(),
  );
  async function send(): Promise<void> {
    await chat(waiting.signal).catch((error: unknown) => {
      // How an exchange failed is read from history, after the parts that came before.
      if (!(error instanceof RunError) || error.type === 'InvalidInput') throw error;
    });
    if (exchange) return;
    await readers.open(agents.temporal, id, stream.signal);
    isAnswered = true;
    findAndWrite();
  }

  async function watch(): Promise<void> {
    reader = await readers.open(agents.temporal, id, stream.signal);
    if (reader) return readOn(reader, stream, findAndWrite);
    await sleep(POLL_MS, undefined, { signal: stream.signal });
    return watch();
  }
  await Promise.all([send(), watch()]);
  if (!exchange) throw new UsageError(`Run ${id} closed before it read the message.`, { code: 'closed' });
}

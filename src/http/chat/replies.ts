// Feeds a response from a run's history and from its deltas.
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../basics/errors.js';
import type { AgentClient } from '../../client/agent-client.js';
import { RunError } from '../../core/result.js';
import type { ChatReader, ChatReaders } from './readers.js';
import type { ReplyStream } from './reply-stream.js';
import type { Exchange } from './view.js';

/** How often a new chat's run is looked for while it is being started. */
const POLL_MS = 25;

/** Hands every delta to the stream's writer, from when this resolves, and calls `onDelta` after each. */
async function listen(agents: AgentClient, id: string, stream: ReplyStream, onDelta: () => void): Promise<void> {
  const deltas = await agents.deltas(id, stream.signal);
  void (async () => {
    for await (const delta of deltas) {
      stream.writer.hear(delta);
      onDelta();
    }
  })();
}

async function readOn(reader: ChatReader, stream: ReplyStream, write: () => void): Promise<void> {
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

/** Sends a message with `chat`, and its reply to the stream. The message goes even if the browser has left. */
export async function answer(
  agents: AgentClient,
  readers: ChatReaders,
  { id, messageId }: { id: string; messageId: string },
  chat: (signal: AbortSignal) => Promise<unknown>,
  stream: ReplyStream,
): Promise<void> {
  let reader: ChatReader | undefined;
  let exchange: Exchange | undefined;
  const write = () => {
    exchange ??= reader?.view.exchanges.findLast((each) => each.messageId === messageId);
    if (exchange) stream.write(exchange);
    else if (!reader) stream.writer.guess();
  };
  await listen(agents, id, stream, write);

  // `chat` waits for as long as an approval does, which is of no use once history has the message.
  const waiting = new AbortController();
  stream.signal.addEventListener('abort', () => exchange && waiting.abort());
  const sending = chat(waiting.signal).catch((error: unknown) => {
    // How an exchange failed is read from history, after the parts that came before.
    if (!(error instanceof RunError) || error.type === 'InvalidInput') throw error;
  });

  async function watch(): Promise<void> {
    reader = await readers.open(id, stream.signal);
    if (reader) return readOn(reader, stream, write);
    await sleep(POLL_MS, undefined, { signal: stream.signal });
    return watch();
  }
  await Promise.all([sending, watch()]);
  if (!exchange) throw new UsageError(`Run ${id} closed before it read the message.`, { code: 'closed' });
}

// The response that carries one reply, as server-sent events.

import type { Exchange } from './exchange.js';
import type { ChatMetadata, Chunk } from './messages.js';
import { BROKEN, type Refusal } from './refusal.js';
import { ReplyWriter } from './reply-writer.js';

const HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store, no-transform',
  'x-vercel-ai-ui-message-stream': 'v1',
  'x-accel-buffering': 'no',
};

/** Proxies close a connection that is silent for long, as it is while a slow tool runs. */
const KEEP_ALIVE_MS = 10_000;

const FINISH_REASONS: Partial<Record<ChatMetadata['ended'], string>> = {
  no_tool_calls: 'stop',
  waiting: 'tool-calls',
  truncated: 'length',
};

export class ReplyStream {
  /** Resolves when there is something to send, so that a refusal until then can have a status of its own. */
  readonly response: Promise<Response>;
  readonly writer = new ReplyWriter((chunk) => this.send(chunk));
  private respond = (_response: Response) => {};
  private body: ReadableStreamDefaultController<Uint8Array> | undefined;
  /** Whether the end of the reply has been sent. */
  isWhole = false;
  private readonly over = new AbortController();
  /** Aborts when the response has ended or the browser has gone. Neither stops the run. Its reason may be a `Refusal`. */
  readonly signal: AbortSignal = this.over.signal;

  constructor(
    readonly replyId: string,
    request: Request,
  ) {
    this.response = new Promise((resolve) => {
      this.respond = resolve;
    });
    const timer = setInterval(() => this.put(': keep-alive'), KEEP_ALIVE_MS);
    this.signal.addEventListener('abort', () => clearInterval(timer));
    request.signal.addEventListener('abort', () => this.close(), { signal: this.signal });
    if (request.signal.aborted) this.close();
  }

  /** Sends what is new in the exchange. */
  add(exchange: Exchange): void {
    this.begin();
    this.writer.write(exchange);
  }

  /** As `add`, and ends the response if the exchange is over. */
  write(exchange: Exchange): void {
    this.add(exchange);
    const { ending } = exchange;
    if (!ending) return;
    this.isWhole = true;
    this.writer.finish(exchange);
    const { ended } = ending;
    this.send({ type: 'finish', finishReason: FINISH_REASONS[ended] ?? 'other', messageMetadata: ending });
    if (ended === 'failed') this.send({ type: 'error', errorText: BROKEN });
    this.close();
  }

  fail(refusal: Refusal): void {
    if (!this.body) {
      this.respond(refusal.response());
      this.over.abort(refusal);
    }
    this.writer.withdraw();
    this.send({ type: 'error', errorText: refusal.message });
    this.close(refusal);
  }

  private begin(): void {
    if (this.body || this.signal.aborted) return;
    const stream = new ReadableStream<Uint8Array>({
      start: (controller) => {
        this.body = controller;
      },
      cancel: () => this.over.abort(),
    });
    this.respond(new Response(stream, { headers: HEADERS }));
    this.send({ type: 'start', messageId: this.replyId });
  }

  private send(chunk: Chunk): void {
    this.put(`data: ${JSON.stringify(chunk)}`);
  }

  private put(line: string): void {
    this.begin();
    if (!this.signal.aborted) this.body?.enqueue(Buffer.from(`${line}\n\n`));
  }

  private close(reason?: Refusal): void {
    if (this.signal.aborted) return;
    this.put('data: [DONE]');
    this.body?.close();
    this.over.abort(reason);
  }
}

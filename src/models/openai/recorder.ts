import { LIMITS } from '../../format/limits.js';

const LAST_EVENT = /[\r\n]data: ?\[DONE\](\r?\n){2}\s*$/;
/** A provider that has yet to begin may send blank lines and comments for many minutes. */
const CONTENT = /^[^:\s]/m;

type BodyReader = ReadableStreamDefaultReader<Uint8Array>;

const hangUp = (reader: BodyReader, reason?: unknown) => reader.cancel(reason).catch(() => {});

/**
 * A `fetch` that keeps a copy of what passes through it, for the trace. The copy is also how an error is read, since
 * the `openai` package drops the body of one that is not shaped like OpenAI's.
 */
export class Recorder {
  seen: { url: string; init: RequestInit; response: Response } | undefined;
  body: 'unfinished' | 'whole' | 'too large' = 'unfinished';
  /** Whether the body has turned out to be a stream of events. */
  hasEvents = false;
  private chunks: Uint8Array[] = [];
  private bytes = 0;

  /** With 'events' the package reads a successful response, as a stream. With 'body' the caller gives it to `readAll`. */
  constructor(
    private readonly wanted: 'events' | 'body',
    private readonly onProgress?: () => void,
  ) {}

  async fetch(url: string | URL | Request, init: RequestInit): Promise<Response> {
    const response = await fetch(url, init);
    this.seen = { url: String(url), init, response };
    if (!response.body) this.body = 'whole';
    if (!response.body || (response.ok && this.wanted === 'body')) return response;
    return new Response(this.copied(response.body.getReader()), response);
  }

  async readAll({ body }: Response): Promise<void> {
    const reader = body?.getReader();
    while (reader && this.body === 'unfinished') this.keep((await reader.read()).value, reader);
  }

  /** Piping through a `TransformStream` would do the same with more streams and more CPU time. */
  private copied(reader: BodyReader): ReadableStream<Uint8Array> {
    let isCancelled = false;
    const pull = async (stream: ReadableStreamDefaultController<Uint8Array>) => {
      const { value: chunk } = await reader.read();
      if (isCancelled) return;
      this.keep(chunk, reader);
      if (chunk) stream.enqueue(chunk);
      if (this.body === 'whole') stream.close();
    };
    const cancel = (reason: unknown) => {
      isCancelled = true;
      return hangUp(reader, reason);
    };
    // A chunk is copied only once it is asked for, since `noteEvent` drops those that have been read.
    return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
  }

  /** No chunk means the end of the body. */
  private keep(chunk: Uint8Array | undefined, reader: BodyReader): void {
    if (chunk) {
      this.chunks.push(chunk);
      this.bytes += chunk.length;
      if (this.bytes > LIMITS.responseBytes) {
        this.body = 'too large';
        void hangUp(reader);
        throw new RangeError('The response is too large.');
      }
      if (this.onProgress && CONTENT.test(Buffer.from(chunk).toString())) this.onProgress();
      // The package reads on after the last event, and a proxy may keep the connection open.
      if (!LAST_EVENT.test(`\n${Buffer.from(chunk.subarray(-32))}`)) return;
      void hangUp(reader);
    }
    this.body = 'whole';
  }

  get text(): string {
    return new TextDecoder().decode(Buffer.concat(this.chunks));
  }

  /** An event has been read. A stream's events are not kept, so the limit on size then holds for each one. */
  noteEvent(): void {
    this.hasEvents = true;
    this.chunks = [];
    this.bytes = 0;
  }
}

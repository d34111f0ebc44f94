import { LIMITS } from '../../format/limits.js';

const LAST_EVENT = /[\r\n]data: ?\[DONE\](\r?\n){2}\s*$/;
/** A provider that has yet to begin may send blank lines and comments for many minutes. */
const CONTENT = /^[^:\s]/m;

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

  constructor(private readonly onProgress?: () => void) {}

  readonly fetch = async (url: string | URL | Request, init: RequestInit = {}): Promise<Response> => {
    const response = await fetch(url, init);
    this.seen = { url: String(url), init, response };
    if (response.body) return new Response(this.copied(response.body.getReader()), response);
    this.body = 'whole';
    return response;
  };

  /** Piping through a `TransformStream` would do the same with more streams and more CPU time. */
  private copied(reader: ReadableStreamDefaultReader<Uint8Array>): ReadableStream<Uint8Array> {
    const hangUp = (reason?: unknown) => reader.cancel(reason).catch(() => {});
    let isCancelled = false;
    const pull = async (stream: ReadableStreamDefaultController<Uint8Array>) => {
      const { value: chunk } = await reader.read();
      if (isCancelled) return;
      if (chunk) {
        this.chunks.push(chunk);
        this.bytes += chunk.length;
        if (this.bytes > LIMITS.responseBytes) {
          this.body = 'too large';
          void hangUp();
          throw new RangeError('The response is too large.');
        }
        if (this.onProgress && CONTENT.test(Buffer.from(chunk).toString())) this.onProgress();
        stream.enqueue(chunk);
        // The package reads on after the last event, and a proxy may keep the connection open.
        if (!LAST_EVENT.test(`\n${Buffer.from(chunk.subarray(-32))}`)) return;
        void hangUp();
      }
      this.body = 'whole';
      stream.close();
    };
    const cancel = (reason: unknown) => {
      isCancelled = true;
      return hangUp(reason);
    };
    // A chunk is copied only once it is asked for, since `noteEvent` drops those that have been read.
    return new ReadableStream({ pull, cancel }, { highWaterMark: 0 });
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

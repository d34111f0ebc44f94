// The requests that `chatHandler` takes. Whatever these throw has a text that a user can read.
import type { ChatAnswer, ChatSnapshot } from '../http/chat/messages.js';
import type { PageMessage } from './page-messages.js';

export type Fetch = (url: string, init: RequestInit) => Promise<Response>;

const OFFLINE = 'The chat cannot be reached. Check your connection.';
/** The handler writes at least every 10 seconds. A connection that died while a tab slept may never say so. */
const SILENCE_MS = 25_000;
const POST = { method: 'POST', headers: { 'content-type': 'application/json' } };

function offline(cause: unknown): never {
  // `useChat` tells its own `stop` from a failure by this name.
  throw cause instanceof Error && cause.name === 'AbortError' ? cause : new Error(OFFLINE, { cause });
}

async function unlessSilent<Result>(work: Promise<Result>): Promise<Result> {
  let timer: ReturnType<typeof setTimeout> | undefined;
  const silence = new Promise<never>((_resolve, reject) => {
    timer = setTimeout(() => reject(new Error(OFFLINE)), SILENCE_MS);
  });
  return Promise.race([work, silence]).finally(() => clearTimeout(timer));
}

/** The chunks in a reply's events. They are typed `never` so as to fit the AI SDK's type, which is not imported. */
function chunksOf(body: ReadableStream<Uint8Array>): ReadableStream<never> {
  const reader = body.getReader();
  const decoder = new TextDecoder();
  let rest = '';
  return new ReadableStream({
    async pull(chunks) {
      for (;;) {
        const { value } = await unlessSilent(reader.read()).catch((error: unknown) => {
          reader.cancel().catch(() => {});
          return offline(error);
        });
        if (!value) throw new Error(OFFLINE);
        const events = (rest + decoder.decode(value, { stream: true })).split('\n\n');
        rest = events.pop() ?? '';
        const data = events.filter((event) => event.startsWith('data: ')).map((event) => event.slice('data: '.length));
        for (const text of data) {
          if (text === '[DONE]') return chunks.close();
          chunks.enqueue(JSON.parse(text) as never);
        }
        if (data.length > 0) return;
      }
    },
    cancel: () => reader.cancel(),
  });
}

export class Requests {
  private readonly chatUrl: string;

  constructor(
    private readonly api: string,
    private readonly id: string,
    private readonly fetch: Fetch,
  ) {
    this.chatUrl = `${api.replace(/\/$/, '')}/${encodeURIComponent(id)}`;
  }

  async load(signal: AbortSignal): Promise<ChatSnapshot> {
    const response = await this.ask(`${this.chatUrl}/messages`, { signal });
    return response.json().catch(offline) as Promise<ChatSnapshot>;
  }

  /** Only the new message is posted, so that neither a long chat nor an oversized earlier message is in its way. */
  async send(message: PageMessage | undefined, fields: object, signal?: AbortSignal): Promise<ReadableStream<never>> {
    const body = JSON.stringify({ ...fields, id: this.id, messages: [message] });
    const response = await unlessSilent(this.ask(this.api, { ...POST, body, signal }));
    return chunksOf(response.body ?? offline(undefined));
  }

  /** Null if no reply is under way. */
  async resume(signal?: AbortSignal): Promise<ReadableStream<never> | null> {
    const { status, body } = await unlessSilent(this.ask(`${this.chatUrl}/stream`, { signal }));
    return status === 204 || !body ? null : chunksOf(body);
  }

  async answer({ id, approved }: ChatAnswer): Promise<void> {
    await unlessSilent(this.ask(`${this.chatUrl}/answer`, { ...POST, body: JSON.stringify({ id, approved }) }));
  }

  async stop(): Promise<void> {
    await this.ask(`${this.chatUrl}/stop`, POST);
  }

  private async ask(url: string, init: RequestInit): Promise<Response> {
    // A browser's own `fetch` refuses to be called as a method.
    const { fetch } = this;
    const response = await fetch(url, init).catch(offline);
    if (response.ok) return response;
    // The handler refuses in plain text. Anything else is the error page of a proxy.
    const text =
      response.headers.get('content-type')?.startsWith('text/plain') && (await response.text().catch(offline));
    throw new Error(text || `The server answered with status ${response.status}.`);
  }
}

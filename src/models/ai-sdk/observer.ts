// A provider's package keeps its key to itself, and a key that is unknown cannot be removed from an error that
// repeats it. Node's `fetch` and its `http` module, which other clients are built on, report each request on a
// diagnostics channel, so the key is learned from there.
import { AsyncLocalStorage } from 'node:async_hooks';
import { hash } from 'node:crypto';
import { subscribe, unsubscribe } from 'node:diagnostics_channel';
import { ClientRequest } from 'node:http';
import { z } from 'zod';
import type { JsonObject } from '../../basics/json.js';
import type { Wire } from '../../format/messages.js';
import { isHarmlessHeader, Secrets } from '../secrets.js';
import { msSince, recordResponse } from '../wire.js';

const requestSchema = z.object({
  request: z.object({ origin: z.coerce.string(), path: z.string(), headers: z.array(z.coerce.string()) }),
});

interface Sent {
  origin: string;
  path: string;
  headers: [string, string][];
}

function sentByFetch(message: unknown): Sent | undefined {
  const request = requestSchema.safeParse(message).data?.request;
  const headers = request?.headers.flatMap((name, index, all): [string, string][] =>
    index % 2 === 0 ? [[name.toLowerCase(), all[index + 1] ?? '']] : [],
  );
  return request && headers && { ...request, headers };
}

function sentByHttp(message: unknown): Sent | undefined {
  const request: unknown = Object(message).request;
  if (!(request instanceof ClientRequest)) return undefined;
  const { host = request.host, ...others } = request.getHeaders();
  const headers = Object.entries(others).map(([name, value]): [string, string] => [name, String(value)]);
  return { origin: `${request.protocol}//${host}`, path: request.path, headers };
}

const CHANNELS = { 'undici:request:create': sentByFetch, 'http.client.request.start': sentByHttp };

/** For a provider whose client reports nothing, or fails before it sends anything. */
const SECRET_VARIABLE = /(API_KEY|ACCESS_KEY|SECRET|TOKEN|BEARER_TOKEN_\w+)$/;

const current = new AsyncLocalStorage<Observer>();

/** Watches the HTTP requests that one call of a model makes, and records the last. */
export class Observer {
  private readonly began = performance.now();
  private readonly configured: [string, string][] = Object.entries(process.env).flatMap(([name, value = '']) =>
    SECRET_VARIABLE.test(name) && value.length >= 8 ? [[name, value.trim()]] : [],
  );
  private last: { url: URL; headers: [string, string][] } | undefined;
  private known: Secrets | undefined;

  constructor(readonly about: { params: JsonObject; origin: string; provider: string }) {}

  get secrets(): Secrets {
    this.known ??= new Secrets(this.configured);
    return this.known;
  }

  async watch<Result>(call: () => PromiseLike<Result>): Promise<Result> {
    const listeners = Object.entries(CHANNELS).map(
      ([channel, read]) =>
        [channel, (message: unknown) => current.getStore() === this && this.note(read(message))] as const,
    );
    for (const [channel, listener] of listeners) subscribe(channel, listener);
    try {
      return await current.run(this, call);
    } finally {
      for (const [channel, listener] of listeners) unsubscribe(channel, listener);
    }
  }

  wire(body: unknown, response: { status: number; headers?: Record<string, string> | undefined; text: string }): Wire {
    const { secrets, last } = this;
    const { params, origin, provider } = this.about;
    return {
      request: {
        method: 'POST',
        url: last ? secrets.url(last.url.href) : provider,
        headers: secrets.requestHeaders(last?.headers ?? []),
        params,
        sha256: hash('sha256', typeof body === 'string' ? body : JSON.stringify(body ?? null)),
        api: 'ai-sdk',
        origin,
      },
      response: recordResponse(secrets, { ...response, headers: Object.entries(response.headers ?? {}) }),
      providerMs: msSince(this.began),
    };
  }

  /** Must not throw, since an error in a channel's listener would stop the process. */
  private note(request: Sent | undefined): void {
    if (!request || !URL.canParse(request.path, request.origin)) return;
    const url = new URL(request.path, request.origin);
    const { headers } = request;
    this.last = { url, headers };
    this.known = undefined;
    this.configured.push(...headers.filter(([name]) => !isHarmlessHeader(name)), ...url.searchParams);
  }
}

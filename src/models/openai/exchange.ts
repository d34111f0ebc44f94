import { hash } from 'node:crypto';
import type { Dispatcher } from 'undici';
import { isObject, type JsonObject } from '../../basics/json.js';
import type { Wire } from '../../format/messages.js';
import { assemble, endedEarly, isTooLarge } from '../assembly.js';
import { LONGEST_TIMER_MS } from '../deadline.js';
import { ModelFailure } from '../model.js';
import type { Preview } from '../preview.js';
import { parseBody } from '../provider-failure.js';
import { msSince, recordResponse, rootCause } from '../wire.js';
import type { Endpoint } from './endpoint.js';
import type { Protocol } from './protocol.js';
import { Recorder } from './recorder.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const dispatchers = new WeakMap<Endpoint, Dispatcher>();

/** Node's own dispatcher ignores `HTTPS_PROXY`, and gives up after 300 seconds whatever the model's timeout is. */
async function dispatcherFor(endpoint: Endpoint): Promise<Dispatcher> {
  const { EnvHttpProxyAgent } = await import('undici');
  // A proxy cannot reach this machine's loopback address.
  const direct = LOOPBACK.test(new URL(endpoint.baseUrl).hostname) && { httpProxy: '', httpsProxy: '' };
  const dispatcher =
    dispatchers.get(endpoint) ?? new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, ...direct });
  dispatchers.set(endpoint, dispatcher);
  return dispatcher;
}

/** The package throws an event that holds an error. Here it is an event like any other. */
async function* eventsOf(stream: unknown, recorder: Recorder): AsyncGenerator<JsonObject> {
  try {
    for await (const event of stream as AsyncIterable<unknown>) {
      recorder.noteEvent();
      if (isObject(event)) yield event;
    }
  } catch (error) {
    // An event that is no JSON leaves a hole in the reply, and the parser's message would quote part of it.
    if (error instanceof SyntaxError) throw new Error('an event of its stream is not JSON');
    if (!isObject(error) || !error.error) throw error;
    recorder.noteEvent();
    yield { error: error.error };
  }
}

interface Asking {
  about: Pick<Wire['request'], 'params' | 'api' | 'origin'>;
  body: object;
  signal: AbortSignal;
  /** Present if the body asks for a stream. */
  preview: Preview | undefined;
  onProgress: (() => void) | undefined;
}

/**
 * Sends one request, and records it without secrets. `response` is the body as the provider sent it, or as its
 * stream adds up, and is undefined if it was too large to read. Throws a `ModelFailure` if no whole response came.
 */
export async function exchange(
  endpoint: Endpoint,
  protocol: Protocol,
  request: Asking,
): Promise<{ wire: Wire; response: JsonObject | undefined }> {
  const { baseUrl, query, headers, secrets } = endpoint;
  const { OpenAI } = await import('openai');
  const recorder = new Recorder(request.onProgress);
  // A redirect would carry the conversation, and any key in a header of ours, to another host.
  const fetchOptions: object = { dispatcher: await dispatcherFor(endpoint), redirect: 'manual' };
  const client = new OpenAI({
    // The package insists on a key. The one that is sent is in `headers`.
    apiKey: 'unused',
    baseURL: baseUrl,
    defaultQuery: query,
    defaultHeaders: headers,
    fetch: recorder.fetch,
    fetchOptions,
    // The signal carries the deadline, and Temporal retries.
    timeout: LONGEST_TIMER_MS,
    maxRetries: 0,
    logLevel: 'off',
  });

  const began = performance.now();
  const { preview } = request;
  const assembly = protocol.assembly();
  const send = async () => {
    const answer = await protocol.send(client, request.body, request.signal);
    return preview ? assemble(eventsOf(answer, recorder), assembly, (text) => preview.add(text)) : answer;
  };
  const outcome: { parsed?: unknown; error?: unknown } = await send().then(
    (parsed) => ({ parsed }),
    (error: unknown) => ({ error }),
  );
  request.signal.throwIfAborted();
  const { seen } = recorder;
  const isBroken = recorder.body === 'unfinished' || (recorder.hasEvents && recorder.body === 'whole');
  if (!seen || (isBroken && seen.response.ok && 'error' in outcome)) {
    throw new ModelFailure(secrets.fromError(`No response from ${secrets.url(baseUrl)}: ${rootCause(outcome.error)}`));
  }

  // A server may answer a request for a stream with plain JSON.
  const assembled = recorder.hasEvents ? assembly.body() : undefined;
  const text = assembled ? JSON.stringify(assembled) : recorder.text;
  const wire = {
    request: {
      method: 'POST',
      url: secrets.url(seen.url),
      headers: secrets.requestHeaders(new Headers(seen.init.headers)),
      ...request.about,
      sha256: hash('sha256', String(seen.init.body)),
    },
    response: recordResponse(secrets, { status: seen.response.status, headers: seen.response.headers, text }),
    providerMs: msSince(began),
  };
  if (recorder.body === 'too large' || (assembled && isTooLarge(assembled))) return { wire, response: undefined };
  if (assembled && !assembly.hasEnding) throw endedEarly(wire);
  return { wire, response: isObject(outcome.parsed) ? outcome.parsed : parseBody(text) };
}

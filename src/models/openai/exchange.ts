import { hash } from 'node:crypto';
import { isObject, type JsonObject } from '../../basics/json.js';
import type { Wire } from '../../format/messages.js';
import { assemble, endedEarly, isTooLarge } from '../assembly.js';
import { ModelFailure } from '../model.js';
import type { Preview } from '../preview.js';
import { parseBody } from '../provider-failure.js';
import { msSince, recordResponse, rootCause } from '../wire.js';
import { clientOf, recordedBy } from './client.js';
import type { Endpoint } from './endpoint.js';
import type { Protocol } from './protocol.js';
import { Recorder } from './recorder.js';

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
  const { baseUrl, secrets } = endpoint;
  const { preview } = request;
  const client = await clientOf(endpoint);
  const recorder = new Recorder(preview ? 'events' : 'body', request.onProgress);

  const began = performance.now();
  const assembly = protocol.assembly();
  const send = async () => {
    const answer = protocol.send(client, request.body, { signal: request.signal, ...recordedBy(recorder) });
    if (preview) await assemble(eventsOf(await answer, recorder), assembly, (text) => preview.add(text));
    else await recorder.readAll(await answer.asResponse());
  };
  const failure = await send().catch((error: unknown) => ({ error }));
  request.signal.throwIfAborted();
  const { seen } = recorder;
  const isBroken = recorder.body === 'unfinished' || (recorder.hasEvents && recorder.body === 'whole');
  if (!seen || (isBroken && seen.response.ok && failure)) {
    throw new ModelFailure(secrets.fromError(`No response from ${secrets.url(baseUrl)}: ${rootCause(failure?.error)}`));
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
  return { wire, response: parseBody(text) };
}

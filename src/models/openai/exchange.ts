import { createHash } from 'node:crypto';
import { messageOf } from '../../basics/errors.js';
import type { JsonObject } from '../../basics/json.js';
import { cut, LIMITS } from '../../format/limits.js';
import type { Wire } from '../../format/messages.js';
import { ModelFailure } from '../model.js';
import type { Endpoint } from './endpoint.js';

/** An error's body is kept in a failure, which Temporal allows less room than a result. */
const ERROR_BODY_BYTES = 16 * 1024;

/**
 * Sends one request through the `openai` package and records it without secrets. The body is read here,
 * under the same signal, because the package would neither bound it nor keep an unusual error's text.
 */
export async function exchange(
  { baseUrl, query, headers, secrets }: Endpoint,
  request: { params: JsonObject; body: object; signal: AbortSignal },
): Promise<{ wire: Wire; whole: boolean }> {
  const { OpenAI } = await import('openai');
  const { signal } = request;
  let recorded: { wire: Wire; whole: boolean } | undefined;

  const recordingFetch = async (url: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const sha256 = createHash('sha256').update(String(init?.body)).digest('hex');
    const began = performance.now();
    // A redirect would carry the conversation, and any key in a header of ours, to another host.
    const response = await fetch(url, { ...init, signal, redirect: 'manual' });
    const { text, whole } = await readBody(response);
    const providerMs = Math.round((performance.now() - began) * 10) / 10;

    const isReply = response.ok && whole && !/"error"\s*:\s*[{"]/.test(text);
    const wire = {
      request: {
        method: 'POST',
        url: secrets.url(String(url)),
        headers: secrets.requestHeaders(new Headers(init?.headers)),
        params: request.params,
        sha256,
      },
      response: {
        status: response.status,
        headers: secrets.responseHeaders(response.headers),
        body: isReply ? secrets.fromReply(text) : cut(secrets.fromError(text), ERROR_BODY_BYTES),
      },
      providerMs,
    };
    recorded = { wire, whole };
    return new Response(null, { status: 204 });
  };

  const client = new OpenAI({
    // The package insists on a key. The one that is sent is in `headers`.
    apiKey: 'unused',
    baseURL: baseUrl,
    defaultQuery: query,
    defaultHeaders: headers,
    fetch: recordingFetch,
    maxRetries: 0,
    logLevel: 'off',
  });
  try {
    await client.post('/chat/completions', { body: request.body });
  } catch (error) {
    signal.throwIfAborted();
    throw new ModelFailure(secrets.fromError(`No response from ${secrets.url(baseUrl)}: ${rootCause(error)}`));
  }
  if (!recorded) throw new ModelFailure('The openai package sent no request.', { attempts: 1 });
  return recorded;
}

async function readBody(response: Response): Promise<{ text: string; whole: boolean }> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > LIMITS.responseBytes) break;
  }
  return { text: new TextDecoder().decode(Buffer.concat(chunks)), whole: bytes <= LIMITS.responseBytes };
}

function rootCause(error: unknown): string {
  const inner = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner ? rootCause(inner) : messageOf(error);
}

import { messageOf } from '../basics/errors.js';
import { byteLength, cut, LIMITS } from '../format/limits.js';
import type { Wire } from '../format/messages.js';
import { errorIn, parseBody } from './provider-failure.js';
import { type HeaderList, NOT_RECORDED, type Secrets } from './secrets.js';

/** Enough of a body to show what went wrong. */
const EXCERPT_BYTES = 16 * 1024;

/** A response as history keeps it: without secrets, and no larger than its reply needs. */
export function recordResponse(
  secrets: Secrets,
  { status, headers, text }: { status: number; headers: HeaderList; text: string },
): Wire['response'] {
  const body = parseBody(text);
  const isJson = Object.keys(body).length > 0;
  const scrub = status < 300 && isJson && !errorIn(body) ? secrets.fromReply : secrets.fromError;
  // The Responses API repeats every declared tool in each response.
  const repeatsTools = Array.isArray(body.tools) && body.tools.length > 0;
  const kept = repeatsTools ? JSON.stringify({ ...body, tools: NOT_RECORDED }) : text;
  return {
    status,
    headers: secrets.responseHeaders(headers),
    body: cut(scrub(kept), isJson ? LIMITS.responseBytes : EXCERPT_BYTES),
  };
}

/** The wire for a failure, which Temporal allows less room than a result. */
export function excerptOf({ response, ...wire }: Wire): Wire {
  const isShort = byteLength(response.body) <= 2 * EXCERPT_BYTES;
  return { ...wire, response: isShort ? response : { ...response, body: cut(response.body, EXCERPT_BYTES) } };
}

export const msSince = (began: number): number => Math.round((performance.now() - began) * 10) / 10;

/** A failed `fetch` says only "fetch failed". The reason, such as a refused connection, is its innermost cause. */
export function rootCause(error: unknown): string {
  const inner = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  return inner ? rootCause(inner) : messageOf(error);
}

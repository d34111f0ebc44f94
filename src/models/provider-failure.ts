// Which of a provider's errors are worth another attempt, and which end the run.
import { formatDuration } from '../basics/duration.js';
import { asText, isObject, type JsonObject, parseJson } from '../basics/json.js';
import { head } from '../format/limits.js';
import type { Wire } from '../format/messages.js';
import { kindOf, statusIn } from './error-kinds.js';
import { BAD_REPLY_ATTEMPTS, ModelFailure } from './model.js';

const LONGEST_WAIT_MS = 3_600_000;

const REFUSES_STREAM = /stream_options|verified to stream|(support|allow)s? streaming|streaming is not/i;

/** What a user can change, for errors whose own text does not say it in our terms. */
const HINTS: [api: Wire['request']['api'], error: RegExp, hint: string][] = [
  ['chat', /v1\/responses|responses api/i, "Use --api responses, or `api: 'responses'` in liveModel."],
  ['chat', /max_tokens.*max_completion_tokens/, 'Give max_completion_tokens in --extra-body, not --max-tokens.'],
  ['responses', /encrypted content is not supported/i, `Add --extra-body '{"include":[]}'.`],
];

/** Gemini wraps its errors in an array. */
export function parseBody(text: string): JsonObject {
  const parsed = parseJson(text);
  const body: unknown = Array.isArray(parsed) ? parsed[0] : parsed;
  return isObject(body) ? body : {};
}

/** A gateway may answer 200, and put its error in the body or in the first choice. */
export function errorIn({ error, choices }: JsonObject) {
  const first: unknown = Array.isArray(choices) && choices[0];
  return error || (isObject(first) && first.error);
}

/** Reads the recorded response, which holds no secret, so neither does the failure's message. */
export function providerFailure(wire: Wire): ModelFailure {
  const body = parseBody(wire.response.body);
  const error = errorIn(body) || body;
  const fields = isObject(error) ? error : { message: error };
  const status = wire.response.status >= 300 ? wire.response.status : statusIn(fields);
  const raw = isObject(fields.metadata) ? fields.metadata.raw : undefined;
  const said = [fields.message ?? fields.detail, raw].flatMap((part) => (part ? asText(part) : []));
  const reason = head(said.join(': ') || wire.response.body.trim(), 1500);
  const hint = REFUSES_STREAM.test(reason)
    ? 'Give the model `stream: false`.'
    : HINTS.find(([api, pattern]) => api === wire.request.api && pattern.test(reason))?.[2];
  const message = `The provider answered ${status}: ${reason}${hint ? ` (${hint})` : ''}`;

  const kind = kindOf({ status, fields, reason });
  if (kind === 'bad generation') return new ModelFailure(message, { attempts: BAD_REPLY_ATTEMPTS, wire });
  if (kind !== 'outage') {
    return new ModelFailure(message, {
      attempts: 1,
      wire,
      unknownName: kind === 'unknown model',
      tooLong: kind === 'too long',
      refused: kind === 'refused' && !hint,
    });
  }
  const waitMs = requestedWait(wire.response.headers, fields);
  return waitMs && waitMs > LONGEST_WAIT_MS
    ? new ModelFailure(`${message} (it asks for a wait of ${formatDuration(waitMs)})`, {
        attempts: 1,
        mayPass: true,
        wire,
      })
    : new ModelFailure(message, { waitMs, wire });
}

function requestedWait(headers: Record<string, string>, { details }: JsonObject): number | undefined {
  const header = headers['retry-after'];
  const info: unknown = Array.isArray(details) && details.find((detail) => isObject(detail) && detail.retryDelay);
  const waits = [
    Number(headers['retry-after-ms']),
    Number(header) * 1000,
    Number.isNaN(Number(header)) ? Date.parse(header ?? '') - Date.now() : 0,
    isObject(info) ? Number.parseFloat(String(info.retryDelay)) * 1000 : 0,
  ];
  const wait = waits.find((candidate) => candidate > 0);
  return wait && Math.ceil(wait);
}

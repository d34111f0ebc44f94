// Which of a provider's errors are worth another attempt, and which end the run.
import { formatDuration } from '../basics/duration.js';
import { asText, isObject, type JsonObject, parseJson } from '../basics/json.js';
import { head } from '../format/limits.js';
import type { Wire } from '../format/messages.js';
import { BAD_REPLY_ATTEMPTS, ModelFailure } from './model.js';

const LONGEST_WAIT_MS = 3_600_000;

/** Error codes that say more than their status: a 429 that will not pass, and a 400 that may. */
const OUT_OF_CREDIT = /insufficient_(quota|balance|credit|funds)|billing_|exceeded_current_quota|quota_exhausted/i;
const UNKNOWN_MODEL = /(invalid|unknown) model|model (identifier is invalid|not exist|not found)|not a valid model/i;
const TOO_LONG =
  /context[_ ](length|window|size|limit)|(prompt|input|request|conversation) (is )?too (long|large)|input token count|reduce the length/i;
const BAD_GENERATION = /^(tool_use_failed|json_validate_failed|output_parse_failed)$/;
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
  const codes = [fields.code, fields.type].map(String);
  const status =
    wire.response.status >= 300
      ? wire.response.status
      : Number(fields.code) || Number(fields.status ?? fields.status_code) || 500;
  const raw = isObject(fields.metadata) ? fields.metadata.raw : undefined;
  const said = [fields.message ?? fields.detail, raw].flatMap((part) => (part ? asText(part) : []));
  const reason = head(said.join(': ') || wire.response.body.trim(), 1500);
  const hint = REFUSES_STREAM.test(reason)
    ? 'Give the model `stream: false`.'
    : HINTS.find(([api, pattern]) => api === wire.request.api && pattern.test(reason))?.[2];
  const message = `The provider answered ${status}: ${reason}${hint ? ` (${hint})` : ''}`;

  if (codes.some((code) => BAD_GENERATION.test(code))) {
    return new ModelFailure(message, { attempts: BAD_REPLY_ATTEMPTS, wire });
  }
  const mayPass = [408, 409, 425, 429, 498].includes(status) || (status >= 500 && status < 600 && status !== 501);
  const invalid =
    wire.response.status < 300 && codes.some((code) => /invalid_|context_length|authentication|permission/.test(code));
  if (!mayPass || invalid || codes.some((code) => OUT_OF_CREDIT.test(code))) {
    const unknownName = status === 404 || UNKNOWN_MODEL.test(reason);
    const tooLong = status === 413 || TOO_LONG.test(`${codes} ${reason}`);
    return new ModelFailure(message, { attempts: 1, wire, unknownName, tooLong });
  }
  const waitMs = requestedWait(wire.response.headers, fields);
  return waitMs && waitMs > LONGEST_WAIT_MS
    ? new ModelFailure(`${message} (it asks for a wait of ${formatDuration(waitMs)})`, { attempts: 1, wire })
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

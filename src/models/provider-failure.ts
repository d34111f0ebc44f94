// Which responses are replies, which are worth another attempt, and which end the run.
import { z } from 'zod';
import { formatDuration } from '../basics/duration.js';
import { asText, isObject, type Json, type JsonObject } from '../basics/json.js';
import { head } from '../format/limits.js';
import type { Completion, Message, Wire } from '../format/messages.js';
import { ModelFailure } from './model.js';
import { messageSchema, readUsage, toCompletion } from './reply.js';

/** A reply that came back useless was probably paid for, so it is worth fewer attempts than an outage. */
const BAD_REPLY_ATTEMPTS = 4;
const LONGEST_WAIT_MS = 3_600_000;

const FINISHED = new Set(['stop', 'tool_calls', 'function_call', 'tool_use', 'end_turn', 'eos', 'eos_token']);
const CUT_OFF = new Set(['length', 'model_length', 'max_tokens']);
const FILTERED = new Set(['content_filter', 'refusal', 'safety', 'recitation', 'prohibited_content']);
const OVERLOADED = new Set(['insufficient_system_resource', 'error']);
/** Error codes that say more than their status: a 429 that will not pass, and a 400 that may. */
const OUT_OF_CREDIT = /insufficient_(quota|balance|credit|funds)|billing_|exceeded_current_quota|quota_exhausted/i;
const BAD_GENERATION = /^(tool_use_failed|json_validate_failed|output_parse_failed)$/;

const choiceSchema = z.object({ message: messageSchema, finish_reason: z.string().nullish() });

/** Throws a `ModelFailure` unless the response holds a reply. */
export function readResponse(wire: Wire, place: { turn: number; earlier: readonly Message[] }): Completion {
  const body = parseBody(wire.response.body);
  const first: unknown = Array.isArray(body.choices) ? body.choices[0] : undefined;
  const error = body.error || (isObject(first) && first.error);
  if (wire.response.status >= 300 || error) throw providerFailure(wire, error || body);

  const badReply = (what: string) =>
    new ModelFailure(`The model's response ${what}.`, { attempts: BAD_REPLY_ATTEMPTS, wire });
  const choice = choiceSchema.safeParse(first);
  if (!choice.success) throw badReply(`holds no reply: ${head(wire.response.body.trim(), 200) || 'it is empty'}`);

  const { message, finish_reason } = choice.data;
  const finish = finish_reason?.toLowerCase() ?? 'none';
  const completion = { ...toCompletion(message, readUsage(body.usage), place), wire };
  if (completion.unusable) return completion;
  if (message.refusal || FILTERED.has(finish)) {
    const reason = head(message.refusal || `the provider filtered the reply (${finish})`, 2000);
    return { ...completion, unusable: { ended: 'model_refused', reason } };
  }
  if (CUT_OFF.has(finish)) {
    return { ...completion, unusable: { ended: 'truncated', reason: 'the reply was cut off at the token limit' } };
  }
  if (OVERLOADED.has(finish)) throw new ModelFailure(`The provider broke off its reply (${finish}).`, { wire });
  if (!FINISHED.has(finish)) throw badReply(`has an unknown finish reason: ${head(finish, 100)}`);
  if (!completion.message.tool_calls && !completion.message.content?.trim()) throw badReply('is an empty reply');
  return completion;
}

/** Gemini wraps its errors in an array. */
function parseBody(text: string): JsonObject {
  try {
    const [body]: unknown[] = [JSON.parse(text)].flat();
    return isObject(body) ? body : {};
  } catch {
    return {};
  }
}

function providerFailure(wire: Wire, error: Json): ModelFailure {
  const fields = isObject(error) ? error : { message: error };
  const codes = [fields.code, fields.type].map(String);
  // A gateway may answer 200 and put the real status in the body.
  const status = wire.response.status >= 300 ? wire.response.status : Number(fields.code ?? fields.status) || 500;
  const raw = isObject(fields.metadata) ? fields.metadata.raw : undefined;
  const said = [fields.message ?? fields.detail, raw].flatMap((part) => (part ? asText(part) : []));
  const message = `The provider answered ${status}: ${head(said.join(': ') || wire.response.body.trim(), 1500)}`;

  if (codes.some((code) => BAD_GENERATION.test(code))) {
    return new ModelFailure(message, { attempts: BAD_REPLY_ATTEMPTS, wire });
  }
  const mayPass = [408, 409, 425, 429, 498].includes(status) || (status >= 500 && status < 600 && status !== 501);
  const invalid = wire.response.status < 300 && codes.some((code) => /invalid_|authentication|permission/.test(code));
  if (!mayPass || invalid || codes.some((code) => OUT_OF_CREDIT.test(code))) {
    return new ModelFailure(message, { attempts: 1, wire });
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

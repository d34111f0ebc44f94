// What a provider's error means for its request. Codes are from the providers' own types. Wording is only a hint.
import { isObject, type JsonObject } from '../basics/json.js';

export type ErrorKind =
  /** The same request may work later. */
  | 'outage'
  /** The model wrote something that the provider could not parse. */
  | 'bad generation'
  /** A shorter request may work. */
  | 'too long'
  /** The request may work without one of its messages or files. */
  | 'refused'
  | 'unknown model'
  /** The key, the account or a setting has to change. */
  | 'setup';

export interface ProviderError {
  status: number;
  fields: JsonObject;
  reason: string;
}

const BAD_GENERATION = /\b(tool_use_failed|json_validate_failed|output_parse_failed)\b/;
const ACCOUNT_CODE =
  /insufficient_(quota|balance|credit|funds)|billing_|exceeded_current_quota|quota_exhausted|data_residency|invalid_api_key/i;
const CONTENT_CODE =
  /invalid_(prompt|(base64_)?image|file)|(\b|_)image(\b|_)|bio_policy|policy_violation|content_(filter|policy)/i;
const TOO_LONG =
  /context[_ ](length|window|size|limit)|(prompt|input|request|conversation)[_ ](is )?too[_ ](long|large)|input token count|reduce the length|maximum prompt length/i;
/** A rate limit may advise a shorter prompt too. This one says that the request alone is over a minute's tokens. */
const OVER_ANY_RATE = /request too large/i;
const UNKNOWN_MODEL =
  /(invalid|unknown) model|model[_ ](identifier is invalid|not exist|not[_ ]found)|not a valid model/i;
/** Anthropic, Google, xAI and local servers answer these with a bare 400. */
const SETUP_WORDING =
  /api[_ ]key|credit balance|usage limits|location is not supported|not support tools|tool choice requires|--jinja|on-demand throughput|function_declarations/i;
const SETTING_FIRST = /^(tools|tool_choice|temperature|top_[pk]|max_tokens|thinking|model)(\.[\w.]+)?:/;
/** The fields of a request that hold the conversation. OpenAI names a link that it cannot fetch `url`. */
const CONVERSATION_FIELD = /^(messages?|input|prompt|contents?|url|image|file)(\b|_)/;

/** The statuses that errors inside a stream would have had outside one. */
const STATUS_OF_CODE: [RegExp, number][] = [
  [/authentication/, 401],
  [/permission/, 403],
  [/not_found/, 404],
  [/request_too_large/, 413],
  [/rate_limit|throttling/i, 429],
  [/invalid_|bad_request|context_length|validationException/i, 400],
];

const codesOf = ({ code, type }: JsonObject): string => `${code} ${type}`;

/** The AI SDK says 500 of every code that it does not know, so a code that is known here counts first. */
export function statusIn(fields: JsonObject): number {
  const stated = [fields.code, fields.status, fields.status_code, fields.statusCode].map(Number);
  const status = stated.find((candidate) => candidate >= 400 && candidate < 600);
  if (status !== undefined && status !== 500) return status;
  const codes = codesOf(fields);
  if (CONTENT_CODE.test(codes)) return 400;
  return STATUS_OF_CODE.find(([pattern]) => pattern.test(codes))?.[1] ?? 500;
}

/** Bedrock's 424 is a failure of the model behind it, and Groq's 498 a lack of capacity. */
const mayPass = (status: number): boolean =>
  [408, 409, 424, 425, 429, 498].includes(status) || (status >= 500 && status < 600 && status !== 501);

/** Whether the error names a field of the request, and not one that holds the conversation. */
function blamesSetting({ fields: { param, detail }, reason }: ProviderError): boolean {
  const first: unknown = Array.isArray(detail) && detail[0];
  const path = isObject(first) && Array.isArray(first.loc) ? first.loc : [param];
  const field = path.find((part) => part !== 'body');
  // LiteLLM writes a missing `param` as "None", and some servers put a sentence there.
  const isNamed = typeof field === 'string' && /^(?!None$|null$)\S+$/.test(field);
  return isNamed ? !CONVERSATION_FIELD.test(field) : SETTING_FIRST.test(reason);
}

export function kindOf(error: ProviderError): ErrorKind {
  const { status, fields, reason } = error;
  const codes = codesOf(fields);
  if (BAD_GENERATION.test(codes)) return 'bad generation';
  if (ACCOUNT_CODE.test(codes)) return 'setup';
  if (CONTENT_CODE.test(codes)) return 'refused';
  if (status === 413 || (status === 429 ? OVER_ANY_RATE : TOO_LONG).test(`${codes} ${reason}`)) return 'too long';
  if (typeof fields.isRetryable === 'boolean' ? fields.isRetryable : mayPass(status)) return 'outage';
  if (status === 404 || UNKNOWN_MODEL.test(`${codes} ${reason}`)) return 'unknown model';
  const isAboutRequest = [400, 415, 422].includes(status);
  return isAboutRequest && !blamesSetting(error) && !SETUP_WORDING.test(reason) ? 'refused' : 'setup';
}

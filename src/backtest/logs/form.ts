// The one form into which every reader puts a message, and what the readers share.
import { z } from 'zod';
import { asText, isObject, type Json, type JsonObject, parseJson } from '../../basics/json.js';
import type { Attachment } from '../../format/messages.js';

export type LogForm =
  | 'Chat Completions'
  | 'Responses items'
  | 'Anthropic messages'
  | 'Claude Code transcript'
  | 'AI SDK UI messages'
  | 'AI SDK model messages'
  | 'LangChain messages'
  | 'OpenTelemetry GenAI messages';

type Id = string | null | undefined;

export type Piece =
  | { kind: 'text'; text: string }
  | { kind: 'file'; attachment: Attachment }
  | { kind: 'call'; id: Id; name: string; arguments: unknown }
  | { kind: 'result'; id: Id; name: Id; text: string; failed: boolean }
  /** What follows it in the message is the model's next reply. */
  | { kind: 'step' };

export interface Said {
  /** What the system says is left out, as is a log's own bookkeeping. */
  role: 'system' | 'user' | 'assistant' | 'tool';
  pieces: Piece[];
  /** For a reply that is logged in parts: the id that they share, or true to add to a reply directly before. */
  partOf?: string | true | undefined;
}

export interface Reader {
  form: LogForm;
  /** Whether the message has something that only this form has. */
  claims(message: JsonObject): boolean;
  schema: z.ZodType<Said>;
}

export const NOTHING: Said = { role: 'system', pieces: [] };
export const STEP: Piece = { kind: 'step' };

export const text = (said: string): Piece[] => [{ kind: 'text', text: said }];

export const call = (id: Id, name: string, args: unknown): Piece[] => [{ kind: 'call', id, name, arguments: args }];

/** A log has a call's arguments as a value or as its JSON text. */
export const valueOfArguments = (args: unknown) => (typeof args === 'string' ? (parseJson(args) ?? args) : args);

/** `source` is a URL, or bytes in base64. */
export function file(source: string, mediaType?: string | null): Piece[] {
  const type = /^data:([^;,]+)/.exec(source)?.[1] ?? mediaType ?? 'application/octet-stream';
  const url = /^[a-z][\w+.-]*:|^\.?\/.*\./i.test(source) ? source : `data:${type};base64,${source}`;
  return [{ kind: 'file', attachment: { url, mediaType: type } }];
}

const textPart = z.object({ type: z.enum(['text', 'input_text', 'output_text']), text: z.string() });
const textParts = z.array(textPart).min(1);

/** Several forms have no field for a failure, and their frameworks begin the result with `Error:`. */
export function result(id: Id, content: Json | undefined, failed = false, name?: Id): Piece[] {
  const parts = Array.isArray(content) ? textParts.safeParse(content).data : undefined;
  const told = parts ? parts.map((each) => each.text).join('') : asText(content ?? null);
  return [{ kind: 'result', id, name, text: told, failed: failed || told.startsWith('Error:') }];
}

/** A call that a message gives twice, under one id, counts once. */
export const withoutCopies = (pieces: Piece[], copies: Piece[]): Piece[] => [
  ...pieces,
  ...copies.filter(
    (copy) => !(copy.kind === 'call' && copy.id && pieces.some((own) => own.kind === 'call' && own.id === copy.id)),
  ),
];

export const id = z.union([z.string(), z.number().transform(String)]).nullish();
export const json = z.custom<Json>().optional();
export const optionalText = z.string().nullish();
export const role = z
  .enum(['system', 'developer', 'user', 'assistant', 'tool'])
  .transform((given) => (given === 'developer' ? 'system' : given));

/** Parts that hold nothing to judge. */
export const leftOut = (...types: [string, ...string[]]) =>
  z.object({ type: z.enum(types) }).transform((): Piece[] => []);

export const listOf = (part: z.ZodType<Piece[]>) =>
  z
    .array(part)
    .nullish()
    .transform((parts) => parts?.flat() ?? []);

/** A text, a part, or a list of either. */
export const contentOf = (part: z.ZodType<Piece[]>) =>
  z.preprocess(
    (given) => [given ?? []].flat().map((each) => (typeof each === 'string' ? { type: 'text', text: each } : each)),
    listOf(part),
  );

export const hasPart = (parts: Json | undefined, fits: (type: string, part: JsonObject) => boolean): boolean =>
  Array.isArray(parts) && parts.some((part) => isObject(part) && fits(String(part.type), part));

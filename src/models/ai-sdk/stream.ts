import { z } from 'zod';
import { isObject, type JsonObject } from '../../basics/json.js';
import { type Assembly, assemble } from '../assembly.js';
import { resultSchema } from './response.js';

const streamSchema = resultSchema.pick({ request: true, response: true }).extend({
  stream: z.custom<AsyncIterable<JsonObject>>((stream) => isObject(stream) && Symbol.asyncIterator in stream),
});

const IN_PIECES = /^(text|reasoning)-(start|delta|end)$/;

const isCommentary = ({ providerMetadata }: JsonObject): boolean =>
  Object.values(providerMetadata ?? {}).some((fields) => isObject(fields) && fields.phase === 'commentary');

/** Makes the parts of a `doStream` into the result of a `doGenerate`. */
export class SdkAssembly implements Assembly {
  readonly content: JsonObject[] = [];
  error: unknown;
  private readonly open = new Map<string, JsonObject>();
  private ending: JsonObject | undefined;
  /** The arguments of calls that have not come whole yet. They count towards the reply's size. */
  private unfinished = '';

  get hasEnding(): boolean {
    return this.ending !== undefined;
  }

  get isOver(): boolean {
    return this.hasEnding || this.error !== undefined;
  }

  add(part: JsonObject): string {
    const { type, id, delta = '', providerMetadata, finishReason = null, usage = null } = part;
    if (type === 'error') this.error = part.error ?? 'The stream holds an error with no text.';
    if (type === 'finish') this.ending = { finishReason, usage };
    if (type === 'tool-input-delta') this.unfinished += delta;
    if (type === 'tool-call') this.unfinished = '';
    if (type === 'tool-call' || type === 'custom') this.content.push(part);
    const [, kind, stage] = IN_PIECES.exec(String(type)) ?? [];
    if (!kind) return '';

    const key = `${kind} ${id}`;
    let whole = stage === 'start' ? undefined : this.open.get(key);
    if (!whole) {
      whole = { type: kind, text: '' };
      this.open.set(key, whole);
      this.content.push(whole);
    }
    Object.assign(whole, { text: `${whole.text}${delta}` }, providerMetadata && { providerMetadata });
    return kind === 'text' && !isCommentary(whole) ? String(delta) : '';
  }

  body(): JsonObject {
    return { content: this.content, ...(this.ending ?? { unfinished: this.unfinished }) };
  }
}

/** Reads what `doStream` gave to its end. Undefined if that is no stream. */
export async function readStream(given: unknown, onText: (text: string) => void) {
  const opened = streamSchema.safeParse(given).data;
  if (!opened) return undefined;
  const assembly = new SdkAssembly();
  await assemble(opened.stream, assembly, onText);
  return { assembly, requestBody: opened.request?.body, headers: opened.response?.headers };
}

import { z } from 'zod';
import { isObject, type Json, type JsonObject, parseJson } from '../../basics/json.js';
import type { Assembly } from '../assembly.js';
import { lenient } from '../usage.js';

/** The fields of a message, and of an item in one of its lists, whose text comes in pieces. */
const GROWING = new Set(['refusal', 'reasoning_content', 'reasoning', 'text', 'summary', 'thinking']);
/** The fields whose lists come an item, or a piece of an item, at a time. */
const LISTS = new Set(['content', 'reasoning_details', 'thinking_blocks', 'thinking']);

const objectsIn = (value: Json | undefined): JsonObject[] => (Array.isArray(value) ? value.filter(isObject) : []);

function merge(whole: Record<string, Json>, piece: JsonObject): void {
  for (const [key, value] of Object.entries(piece)) {
    const present = whole[key];
    if (value === null || key === '__proto__') continue;
    if (LISTS.has(key) && Array.isArray(value)) whole[key] = objectsIn(value).reduce(append, objectsIn(present));
    else if (GROWING.has(key) && typeof value === 'string' && typeof present === 'string') whole[key] = present + value;
    else if (value !== '' || present === undefined) whole[key] = value;
  }
}

/** An item goes on from the last unless that one is signed. Encrypted `data` always comes whole. */
function append(items: JsonObject[], item: JsonObject): JsonObject[] {
  const last = items.at(-1);
  if (last && last.type === item.type && last.index === item.index && !last.signature && !item.data) merge(last, item);
  else items.push(item);
  return items;
}

const pieceSchema = z.looseObject({
  index: lenient(z.number()),
  id: lenient(z.string()),
  function: z.object({ name: lenient(z.string()), arguments: z.custom<Json>().optional() }).catch({}),
});
type Piece = z.output<typeof pieceSchema>;
type Call = { index: number | undefined; id: string; name: string; arguments: Json; rest: JsonObject };

const isWhole = (args: Json): boolean => isObject(typeof args === 'string' ? parseJson(args) : args);

/** The call that a piece goes on with. Parallel calls may share an index or have none, so a new id opens a new call. */
function callOf(calls: readonly Call[], { index, id, function: { name, arguments: args } }: Piece): Call | undefined {
  const candidates = calls.filter((call) => index === undefined || (call.index ?? index) === index);
  if (id) return candidates.findLast((call) => call.id === id);
  const last = candidates.at(-1);
  // With no ids at all, only a name after whole arguments shows that another call begins.
  return name && last && (args || name !== last.name) && isWhole(last.arguments) ? undefined : last;
}

const isRealUsage = (usage: Json | undefined): usage is JsonObject =>
  isObject(usage) && Object.values(usage).some((count) => Number(count) > 0);

export class ChatAssembly implements Assembly {
  private readonly about: JsonObject = {};
  private readonly message: JsonObject = { role: 'assistant' };
  private readonly calls: Call[] = [];
  private finish: string | undefined;
  private promisesFinish = false;

  get hasEnding(): boolean {
    return this.finish !== undefined || this.isOver;
  }

  /** Usage may follow the finish, so only an error makes the rest useless. */
  get isOver(): boolean {
    return 'error' in this.about;
  }

  add({ choices, usage, x_groq, id, model, error }: JsonObject): string {
    const choice = objectsIn(choices).find(({ index }) => !index);
    const stated = [usage, isObject(x_groq) ? x_groq.usage : null].find(isRealUsage);
    // OpenRouter follows a reply that it has cut off with an error that says the same.
    const failure = this.finish !== 'length' && (error || choice?.error);
    Object.assign(
      this.about,
      id && { id },
      model && { model },
      stated && { usage: stated },
      failure && { error: failure },
    );
    if (!choice) {
      // Snowflake never gives a reason, not even a null one. Its closing chunk of usage is its ending.
      if (stated && !this.promisesFinish) this.finish ??= '';
      return '';
    }
    const { finish_reason: reason, delta } = choice;
    if (reason === null) this.promisesFinish = true;
    if (typeof reason === 'string' && reason.trim()) this.finish = reason;
    else if (this.finish === '') this.finish = undefined;

    const { content, tool_calls, ...rest } = isObject(delta) ? delta : ({} as JsonObject);
    for (const piece of objectsIn(tool_calls)) this.addToCall(pieceSchema.parse(piece));
    const parts = typeof content === 'string' && content ? [{ type: 'text', text: content }] : objectsIn(content);
    const text = parts.map((part) => (part.type === 'text' && typeof part.text === 'string' ? part.text : '')).join('');
    merge(this.message, { ...rest, content: parts });
    return text;
  }

  body(): JsonObject {
    const parts = objectsIn(this.message.content);
    const content = parts.every(({ type }) => type === 'text') ? parts.map(({ text }) => text).join('') : parts;
    const tool_calls = this.calls.map(({ id, name, arguments: args, rest }) => ({
      ...rest,
      id,
      function: { name, arguments: args },
    }));
    const message = { ...this.message, content, ...(tool_calls.length > 0 && { tool_calls }) };
    return { ...this.about, choices: [{ message, finish_reason: this.finish ?? null }] };
  }

  private addToCall(piece: Piece): void {
    const { index, id = '', function: written, ...rest } = piece;
    let call = callOf(this.calls, piece);
    if (!call) {
      call = { index, id, name: '', arguments: '', rest: {} };
      this.calls.push(call);
    }
    // Some servers repeat the name in every piece.
    if (written.name && written.name !== call.name) call.name += written.name;
    const args = written.arguments ?? '';
    if (typeof args !== 'string') call.arguments = args;
    else if (typeof call.arguments === 'string') call.arguments += args;
    merge(call.rest, rest as JsonObject);
  }
}

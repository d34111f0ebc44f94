// Finds the conversations in a file, however they are laid out: a message or a conversation to a line, in lists, or
// wrapped with other fields. Single messages in a row are one conversation until their id changes, and `gathering.ts`
// lists the fields that may hold that id.
import { statSync } from 'node:fs';
import { isObject, type Json, type JsonObject, parseJson } from '../../basics/json.js';
import { isBlank, isHarmless, isHarmlessBeside, UNREAD_FIELD } from './fields.js';
import { type Found, Gathering, idIn } from './gathering.js';
import { inside, type Located, refusal, valuesOf } from './json-values.js';
import { holdsSpans, requestsIn } from './spans.js';

/** The fields that may hold a conversation's messages, or a list of conversations. The first that is there is read. */
const LISTS = [
  ...['messages', 'gen_ai.input.messages', 'input', 'items', 'history', 'chat_history', 'transcript', 'trajectory'],
  ...['traj', 'prompt', 'conversation', 'conversations', 'chats', 'threads', 'sessions', 'data'],
];
/** The fields that may hold an object with one of those, as a span or a LangGraph state does. */
const WRAPPERS = ['request', 'attributes', 'values', 'channel_values', 'conversation'];
/** The fields that may hold the model's answer to the messages. */
const ANSWERS = ['gen_ai.output.messages', 'response', 'output', 'completion', 'choices'];

/** A list, which a span or a database's column holds as JSON text. */
function listIn(value: Json | undefined): readonly Json[] | undefined {
  const list = typeof value === 'string' && value.startsWith('[') ? parseJson(value) : value;
  return Array.isArray(list) ? list : undefined;
}

const isMessage = (value: Json): value is JsonObject =>
  isObject(value) && ('role' in value || 'type' in value) && !LISTS.some((field) => Array.isArray(value[field]));

/** LangChain takes `["human", "Hello."]` for a message. */
function asMessage(value: Json): Json {
  const isPair = Array.isArray(value) && value.length === 2 && typeof value[0] === 'string';
  return isPair ? { type: 'chat', role: value[0], content: value[1] } : value;
}

const itemsOf = (at: Located, list: readonly Json[]) => list.map((item, index) => inside(at, index, asMessage(item)));

/** The messages of a response, whether it is kept whole or only they are. */
function answerIn(at: Located): Located[] {
  const { value } = at;
  const list = listIn(value);
  if (list) {
    if (list.length > 1 && at.path.at(-1) === 'choices')
      throw refusal(at, 'there are several, and only one can have been used. Keep that one.');
    return itemsOf(at, list).flatMap(answerIn);
  }
  if (isMessage(value)) return [at];
  const field = isObject(value) && ['choices', 'message', 'messages', 'output'].find((each) => value[each]);
  if (!field) throw refusal(at, 'expected a message, a list of messages or a whole response.');
  return answerIn(inside(at, field, value[field] ?? null));
}

/** The field that holds the messages or the conversations. The Responses API also takes a text for its `input`. */
function mainFieldOf(value: JsonObject): string | undefined {
  const lists = LISTS.filter((field) => listIn(value[field]));
  const field =
    lists.find((each) => !isBlank(value[each])) ?? lists[0] ?? WRAPPERS.find((each) => isObject(value[each]));
  return field ?? (typeof value.input === 'string' ? 'input' : undefined);
}

function* unwrap(at: Located<JsonObject>): Generator<Found> {
  const { value } = at;
  const under = (name: string) => inside(at, name, value[name] ?? null);
  const answers = ANSWERS.filter((name) => name in value && !isHarmless(name, value[name]));
  const field = mainFieldOf(value);
  if (!field && answers.length === 0)
    throw refusal(at, 'It is no message, and has no list of them under a name that is read, such as `messages`.');
  const unread = Object.keys(value).find(
    (name) => ![field, 'context', ...answers].includes(name) && !isHarmlessBeside(name, value[name]),
  );
  if (unread) throw refusal(under(unread), UNREAD_FIELD);

  const held = field ? (value[field] ?? null) : [];
  const list = listIn(held) ?? (typeof held === 'string' ? [{ role: 'user', content: held }] : held);
  const found = [...conversationsIn(inside(at, field ?? '', list))];
  if (found.length !== 1 && answers[0]) throw refusal(under(answers[0]), UNREAD_FIELD);
  const answer = answers.map(under).flatMap(answerIn);
  for (const each of found) {
    yield {
      ...each,
      ...(found.length === 1 && { at, id: idIn(value, 'id') ?? each.id }),
      context: each.context ?? value.context ?? undefined,
      messages: [...each.messages, ...answer],
      isRequest: each.isRequest || answer.length > 0,
    };
  }
}

function* conversationsIn(at: Located): Generator<Found> {
  const { value } = at;
  if (isObject(value)) {
    const isOfSpans = holdsSpans(value) && !LISTS.some((field) => listIn(value[field]));
    for (const each of isOfSpans ? requestsIn({ ...at, value }) : [{ ...at, value }]) yield* unwrap(each);
    return;
  }
  if (!Array.isArray(value)) throw refusal(at, 'expected a message, a conversation or a list of either.');
  const items = itemsOf(at, value);
  if (items.length === 0) return yield { id: '', at, messages: [] };
  if (!items.some((item) => isMessage(item.value))) {
    for (const item of items) yield* conversationsIn(item);
    return;
  }
  const gathering = new Gathering();
  for (const item of items) yield* gathering.add(item);
  yield* gathering.end();
}

async function* unnamed(file: string): AsyncGenerator<Found> {
  const gathering = new Gathering();
  for await (const at of valuesOf(file)) {
    if (isMessage(at.value)) yield* gathering.add(at);
    else {
      yield* gathering.end();
      yield* conversationsIn(at);
    }
  }
  yield* gathering.end();
}

/** A conversation with no id is named by the line at which its JSON text begins, and by its place in that text. */
export async function* conversationsOf(file: string): AsyncGenerator<Found> {
  for await (const found of unnamed(file)) {
    const { source, path } = found.at;
    const place = found.messages[0] === found.at ? path.slice(0, -1) : path;
    yield { ...found, id: found.id || `line ${source.line}${place.length > 0 ? `, item ${place.join('.')}` : ''}` };
  }
}

/** Whether a file is a Temporal history, and not a log. */
export async function isHistoryFile(file: string): Promise<boolean> {
  // To look into a pipe would take its first conversations out of it.
  if (statSync(file, { throwIfNoEntry: false })?.isFile() === false) return false;
  for await (const { value } of valuesOf(file))
    return isObject(value) && 'events' in value && !isMessage(value) && !LISTS.some((field) => field in value);
  return false;
}

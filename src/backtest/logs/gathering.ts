import { isObject, type Json, type JsonObject } from '../../basics/json.js';
import { subagentOf } from './claude-code.js';
import { type Located, refusal } from './json-values.js';

/** A conversation in a file, with its messages as they are written there. */
export interface Found {
  id: string;
  at: Located<unknown>;
  context?: Json | undefined;
  messages: Located[];
  /** Set for one request with its response. The next request may repeat all of it. */
  isRequest?: boolean;
}

const IDS = [
  ...['sessionId', 'session_id', 'conversationId', 'conversation_id', 'gen_ai.conversation.id'],
  ...['threadId', 'thread_id', 'chatId', 'chat_id'],
];

/** The id of the conversation that an object belongs to. `own` are fields to try first. */
export const idIn = (value: JsonObject, ...own: string[]): string | undefined =>
  [...own, ...IDS]
    .map((field) => value[field])
    .find((id) => typeof id === 'number' || (id && typeof id === 'string'))
    ?.toString();

/** Gathers messages that stand alone into conversations, by the id that they carry. A sub-agent has its own. */
export class Gathering {
  private id: string | undefined;
  private readonly threads = new Map<Json | undefined, Found>();
  private readonly ended = new Set<string>();

  *add(at: Located): Generator<Found> {
    const fields = isObject(at.value) ? at.value : {};
    const id = idIn(fields) ?? this.id;
    if (this.id !== undefined && id !== this.id) yield* this.end();
    if (id !== undefined && this.ended.has(id))
      throw refusal(at, `The conversation ${id} goes on here, after another. Sort the messages by conversation.`);
    this.id = id;
    const subagent = subagentOf(fields);
    const thread = this.threads.get(subagent) ?? { id: '', at, messages: [] };
    thread.messages.push(at);
    this.threads.set(subagent, thread);
  }

  *end(): Generator<Found> {
    for (const [subagent, thread] of this.threads)
      yield { ...thread, id: [this.id, subagent].filter((each) => each !== undefined).join('/') };
    if (this.id !== undefined) this.ended.add(this.id);
    this.id = undefined;
    this.threads.clear();
  }
}

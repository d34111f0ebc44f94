// Reads another framework's log as recordings, one conversation at a time.
import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { same } from '../basics/json.js';
import { type LoggedMessage, readMessages } from './chat-messages.js';
import { type Chat, recordingOfChat } from './chat-recording.js';
import { type LogForm, valueOfArguments } from './logs/form.js';
import { conversationsOf } from './logs/layouts.js';
import type { Recording } from './recording.js';

/** What has been read so far. */
export interface Tally {
  forms: Set<LogForm>;
  calls: number;
}

/** A log has no clock, so everything in it happens at `now`. */
export async function* readChatLog(agent: Agent, file: string, now: number, tally: Tally): AsyncGenerator<Recording> {
  let isEmpty = true;
  for await (const chat of chatsOf(file, tally.forms)) {
    isEmpty &&= chat.messages.length === 0;
    for (const { calls } of chat.messages) tally.calls += calls.length;
    yield recordingOfChat(agent, chat, now);
  }
  if (isEmpty) throw new UsageError(`${file} holds no conversation.`);
}

const gistOf = ({ role, text, calls }: LoggedMessage) => [
  ...[role, text],
  calls.map(({ id, name, arguments: args }) => [id, name, valueOfArguments(args)]),
];

/**
 * Each request to a model repeats the conversation so far, whose calls must count once. An agent's span may repeat its
 * last request with nothing new, but two equal requests with other ids are two conversations.
 */
const repeats = ({ id, messages }: Chat, earlier: Chat): boolean =>
  (messages.length > earlier.messages.length || id === earlier.id) &&
  same(messages.slice(0, earlier.messages.length).map(gistOf), earlier.messages.map(gistOf));

async function* chatsOf(file: string, forms: Set<LogForm>): AsyncGenerator<Chat> {
  let request: Chat | undefined;
  for await (const found of conversationsOf(file)) {
    const chat = { ...found, messages: readMessages(found.messages, forms) };
    // A transcript may begin with bookkeeping of another session.
    if (chat.messages.length === 0 && found.messages.length > 0) continue;
    if (request && !(found.isRequest && repeats(chat, request))) yield request;
    request = found.isRequest ? chat : undefined;
    if (!request) yield chat;
  }
  if (request) yield request;
}

// Reads each message of a logged conversation, and puts each result with its call.
import { isObject } from '../basics/json.js';
import type { Attachment } from '../format/messages.js';
import { aiSdkModel } from './logs/ai-sdk-model.js';
import { aiSdkUi } from './logs/ai-sdk-ui.js';
import { anthropic } from './logs/anthropic.js';
import { chatCompletions } from './logs/chat-completions.js';
import { claudeCode } from './logs/claude-code.js';
import type { LogForm, Piece, Said } from './logs/form.js';
import { type Located, refusal } from './logs/json-values.js';
import { langChain } from './logs/langchain.js';
import { openTelemetry } from './logs/opentelemetry.js';
import { responses } from './logs/responses.js';

/** The first that claims a message reads it. */
const READERS = [claudeCode, langChain, chatCompletions, openTelemetry, aiSdkUi, aiSdkModel, anthropic, responses];

export interface LoggedCall {
  id: string | undefined;
  name: string;
  arguments?: unknown;
  /** Absent if the log has no result for the call. */
  result?: { text: string; failed: boolean };
}

export interface LoggedMessage {
  role: 'user' | 'assistant';
  text: string;
  attachments: Attachment[];
  calls: LoggedCall[];
  at: Located;
}

function readMessage(at: Located, forms: Set<LogForm>): Said {
  const { value } = at;
  const reader = isObject(value) ? READERS.find(({ claims }) => claims(value)) : undefined;
  if (reader) forms.add(reader.form);
  const parsed = (reader ?? chatCompletions).schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const { path = [], message } = parsed.error.issues[0] ?? {};
  throw refusal({ ...at, path: [...at.path, ...path] }, `${message}${reader ? ` (read as ${reader.form})` : ''}.`);
}

/** System messages are left out. The forms that were met are added to `forms`. */
export function readMessages(given: readonly Located[], forms: Set<LogForm>): LoggedMessage[] {
  const conversation = new Conversation();
  for (const at of given) conversation.add(readMessage(at, forms), at);
  return conversation.messages;
}

class Conversation {
  readonly messages: LoggedMessage[] = [];
  /** The calls of each series of replies, latest first. */
  private readonly rounds: LoggedCall[][] = [];
  private previous: Said | undefined;
  private replyId: Said['partOf'];

  add(said: Said, at: Located): void {
    const { role, pieces, partOf } = said;
    if (role === 'system') {
      if (pieces.some(({ kind }) => kind === 'call' || kind === 'result'))
        throw refusal(at, 'a call or a result in a system message is not read.');
      return;
    }
    const followsReply = this.previous?.role === 'assistant';
    const last = this.messages.at(-1);
    const goesOn =
      role === 'assistant' &&
      last?.role === role &&
      (partOf === true ? followsReply : partOf && partOf === this.replyId);
    if (role === 'assistant') this.replyId = partOf;
    if (role === 'assistant' && !followsReply && !goesOn) this.rounds.unshift([]);
    this.previous = said;

    let message = goesOn ? last : undefined;
    const begin = (): LoggedMessage => {
      if (role === 'tool') throw refusal(at, "a tool's message is read only if it holds nothing but results.");
      const begun = { role, text: '', attachments: [], calls: [], at };
      this.messages.push(begun);
      return begun;
    };
    if (pieces.length === 0 && role !== 'tool') message ??= begin();
    for (const piece of pieces) {
      if (piece.kind === 'step') message = undefined;
      else if (piece.kind === 'result') this.answer(piece, at);
      else {
        message ??= begin();
        this.extend(message, piece, at);
      }
    }
  }

  private extend(message: LoggedMessage, piece: Extract<Piece, { kind: 'text' | 'file' | 'call' }>, at: Located): void {
    if (piece.kind === 'text') message.text = [message.text, piece.text].filter(Boolean).join('\n');
    else if (piece.kind === 'file') message.attachments.push(piece.attachment);
    else if (message.role === 'user') throw refusal(at, "a call in a user's message is not read.");
    else {
      const call = { id: piece.id || undefined, name: piece.name, arguments: piece.arguments };
      message.calls.push(call);
      this.rounds[0]?.push(call);
    }
  }

  private answer({ id, name, text, failed }: Extract<Piece, { kind: 'result' }>, at: Located): void {
    const call = this.waitingFor(id, name);
    if (call) call.result = { text, failed };
    // A log that keeps only the end of a conversation may begin with the result of a call that it has dropped.
    else if (this.messages.length > 0) throw refusal(at, 'It is a result, but no call is waiting for it.');
  }

  /** Where ids are missing or repeated, a result belongs to the first waiting call of its tool's name. */
  private waitingFor(id: string | null | undefined, name: string | null | undefined): LoggedCall | undefined {
    const first = (calls: readonly LoggedCall[] = [], fits: (call: LoggedCall) => boolean) => {
      const waiting = calls.filter((call) => !call.result && fits(call));
      return waiting.find((call) => call.name === name) ?? waiting[0];
    };
    for (const calls of id ? this.rounds : []) {
      const call = first(calls, (each) => each.id === id);
      if (call) return call;
    }
    return first(this.rounds[0], (call) => (!id || !call.id) && (!name || call.name === name));
  }
}

// How large a transcript is. The provider's count is used as far as it goes, and the rest is estimated.
import type { Message } from '../../format/messages.js';
import type { Transcript } from './record.js';

const CHARACTERS_A_TOKEN = 4;
/** What a provider adds around each message. */
const FRAME_TOKENS = 4;

function charactersOf(message: Message): number {
  const calls = message.role === 'assistant' ? (message.tool_calls ?? []) : [];
  return calls.reduce(
    (sum, { function: call }) => sum + call.name.length + call.arguments.length,
    message.content?.length ?? 0,
  );
}

export const tokensIn = (text: string): number => Math.ceil(text.length / CHARACTERS_A_TOKEN);

export const estimateTokens = (messages: readonly Message[]): number =>
  messages.reduce((sum, message) => sum + FRAME_TOKENS + Math.ceil(charactersOf(message) / CHARACTERS_A_TOKEN), 0);

export const tokensOf = ({ counted, messages }: Transcript): number =>
  counted.tokens + estimateTokens(messages.slice(counted.messages));

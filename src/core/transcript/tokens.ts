// How many tokens a text has, where no provider has counted them.

import type { Message } from '../../format/messages.js';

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

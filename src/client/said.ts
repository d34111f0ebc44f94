// Reads from the AI SDK's messages what a gated run has not been told yet.
import type { Tools } from '../api/hook.js';
import type { Utterance } from '../format/terms.js';

/** What is read of one of the AI SDK's messages. */
export interface LoopMessage {
  role: string;
  content: string | readonly { type: string; text?: string; toolName?: string; output?: { type: string } }[];
}

/** The SDK gives these outputs to calls that may never have reached the gate. */
const UNSENT = ['error-text', 'error-json', 'execution-denied'];

const partsOf = ({ content }: LoopMessage): Exclude<LoopMessage['content'], string> =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content;

export function saidSinceLastCall(messages: readonly LoopMessage[], tools: Tools): Utterance[] {
  const answered = messages.findLastIndex(
    (message) =>
      message.role === 'tool' &&
      partsOf(message).some(
        ({ toolName = '', output }) => Object.hasOwn(tools, toolName) && output && !UNSENT.includes(output.type),
      ),
  );
  // The SDK shows a call only the messages before its own, so the text beside the last call is still new.
  const from = messages.findLastIndex(({ role }, index) => index < answered && role === 'assistant');
  return messages.slice(Math.max(from, 0)).flatMap((message) => {
    const { role } = message;
    const text = partsOf(message)
      .flatMap((part) => (part.type === 'text' && part.text) || [])
      .join('\n');
    return (role === 'user' || role === 'assistant') && text.trim() ? { role, text } : [];
  });
}

// A rule's question to a model: what is sent, and how the reply is read.
import { parseJson } from '../basics/json.js';
import type { Fact } from '../format/facts.js';
import { found, type ModelQuestion, notFound } from '../format/lookups.js';
import type { Completion, DeclaredTool, Message } from '../format/messages.js';

export const ANSWER_TOOL = 'answer';

/** The tool is not forced, because some providers refuse a forced tool while a model thinks. */
export function transcriptOf({ prompt, output }: ModelQuestion): { tools: DeclaredTool[]; messages: Message[] } {
  if (!output) return { tools: [], messages: [{ role: 'user', content: prompt }] };
  return {
    tools: [
      { type: 'function', function: { name: ANSWER_TOOL, description: 'Gives your answer.', parameters: output } },
    ],
    messages: [
      { role: 'system', content: `Give your answer by calling the tool "${ANSWER_TOOL}", once.` },
      { role: 'user', content: prompt },
    ],
  };
}

/** Only a whole reply that holds exactly one answer is a finding. */
export function findingIn({ message, malformed, unusable, usage }: Completion, { output }: ModelQuestion): Fact {
  if (unusable) return notFound(unusable.reason, usage);
  const [call, ...others] = message.tool_calls ?? [];
  if (!output) return call ? notFound('the model called a tool', usage) : found(message.content ?? '', usage);
  if (others.length > 0 || malformed?.[0]) return notFound('the model gave no single, readable answer', usage);
  const value = parseJson(call ? call.function.arguments : (message.content ?? ''));
  return value === undefined ? notFound('the model answered in prose', usage) : found(value, usage);
}

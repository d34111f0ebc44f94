// A rule's question to a model: what is sent, and how the reply is read.
import { isObject, parseJson, same } from '../basics/json.js';
import { repeatedKey, unfenced } from '../basics/written-json.js';
import type { Fact } from '../format/facts.js';
import { cut } from '../format/limits.js';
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

/**
 * Prepares a reply for `findingIn`: JSON that was written as text loses its code fence, and is marked if it has two
 * readings. This is done before the reply is stored, because a run that replays must find what it found at first.
 */
export function withAnswerRead<Reply extends Completion>(reply: Reply, { output }: ModelQuestion): Reply {
  const { message } = reply;
  const content = unfenced(message.content ?? '');
  const written = parseJson(content);
  if (!output || written === undefined) return reply;
  const [call] = message.tool_calls ?? [];
  const differs = call && isObject(written) && !same(written, parseJson(call.function.arguments));
  if (!differs && repeatedKey(content) === undefined) return { ...reply, message: { ...message, content } };
  return { ...reply, malformed: { 0: { tool: ANSWER_TOOL, args: cut(content), problem: 'it has two readings' } } };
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

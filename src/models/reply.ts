// What providers get wrong in a reply's calls, and how each kind of fault is mended.
import { cut, LIMITS, oversized } from '../format/limits.js';
import type { Completion, Message, ToolCall } from '../format/messages.js';
import type { Usage } from '../format/terms.js';
import { readArguments } from './arguments.js';

/** A reply in terms that no protocol owns, before it is mended. */
export interface Reply {
  text: string;
  calls: WrittenCall[];
  usage: Usage;
  /** Fields of a Chat Completions message that its provider wants back. */
  echoed?: object;
}

export interface WrittenCall {
  id?: string | undefined;
  name?: string | undefined;
  arguments?: unknown;
  echoed?: object;
  /** A reason not to run the call that its protocol has found already. */
  problem?: string | undefined;
}

/** A reply that is too large to act on. It ends the run, and none of its calls runs. */
export const tooLarge = (reason: string, usage: Usage): Completion => ({
  message: { role: 'assistant', content: `[cut: ${reason}]` },
  unusable: { ended: 'truncated', reason },
  usage,
});

/** Turns a reply into a message that every strict provider will take back. */
export function toCompletion(
  reply: Reply,
  { turn, earlier }: { turn: number; earlier: readonly Message[] },
): Completion {
  const { text, usage, echoed } = reply;
  if (reply.calls.length > LIMITS.callsPerReply) {
    return tooLarge(`the reply has ${reply.calls.length} calls, over the limit of ${LIMITS.callsPerReply}`, usage);
  }
  const problem = oversized('the reply', { text, calls: reply.calls, echoed }, LIMITS.responseBytes);
  if (problem) return tooLarge(problem, usage);

  const uniqueId = idMender(turn, earlier);
  const malformed: Completion['malformed'] = {};
  const calls = reply.calls.map(({ name = '', ...call }, index): ToolCall => {
    const legalName = name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed';
    const args = readArguments(call.arguments);
    const problem = legalName === name ? (call.problem ?? args.problem) : 'there is no such tool';
    if (problem) malformed[index] = { tool: name.slice(0, 100), args: cut(args.given), problem };
    const mended = { name: legalName, arguments: args.problem ? '{}' : args.given };
    return { id: uniqueId(call.id), type: 'function', function: mended, ...call.echoed };
  });

  const body = calls.length > 0 ? { content: text || null, tool_calls: calls } : { content: text };
  return {
    message: { role: 'assistant', ...body, ...echoed },
    ...(Object.keys(malformed).length > 0 && { malformed }),
    usage,
  };
}

/** Keeps the provider's id unless it is missing or used. Ours are nine letters and digits, as Mistral demands. */
function idMender(turn: number, earlier: readonly Message[]): (id: string | undefined) => string {
  const used = new Set(earlier.map((message) => (message.role === 'tool' ? message.tool_call_id : '')));
  let made = 0;
  return (given) => {
    let id = given?.trim() ? given : '';
    while (!id || used.has(id)) id = `c${turn.toString(36).padStart(4, '0')}${(made++).toString(36).padStart(4, '0')}`;
    used.add(id);
    return id;
  };
}

// People share the page, so it is made from a copy of the trace that lacks what hooks kept from the model or the user.
import { FINAL_ANSWER } from '../api/define-agent.js';
import type { HookRecord } from '../format/facts.js';
import type { AssistantMessage, Message, ToolCall } from '../format/messages.js';
import type { CallTrace, Messages, PromptTrace, Trace, TurnTrace } from './types.js';
import { isVetoed } from './wording.js';

const LEFT_OUT = '(left out of this page)';

/** Whether a hook replaced a message, a reply or a result. A `pre` hook replaces arguments, which hides nothing. */
export const masks = ({ when, verdict }: HookRecord): boolean => verdict === 'replace' && when !== 'pre';

/** One hook's replacement may still hold what the next one masks. The page shows the final text instead. */
const withoutDrafts = (hooks: HookRecord[]): HookRecord[] =>
  hooks.map((hook) => (masks(hook) ? { ...hook, replacement: null } : hook));

export function withoutOriginals(trace: Trace): Trace {
  // Without `reply` hooks, nothing in a typed answer is kept from anybody.
  const judgesAnswers = trace.turns.some((turn) =>
    [turn, ...turn.calls].some(({ hooks }) => hooks.some(({ when }) => when === 'reply')),
  );
  const firstReplies = new Map(
    trace.turns
      .toReversed()
      .flatMap(({ delegation, model }) => (model.replyAt === null ? [] : [[delegation, model.replyAt]])),
  );
  const copyOf = ({ messages }: Messages, delegation?: number) =>
    hideInherited(messages, trace.missing ? (firstReplies.get(delegation) ?? Infinity) : 0);
  const main = copyOf(trace);
  const delegations = trace.delegations.map((task, index) => ({ ...task, messages: copyOf(task, index) }));

  const turns = trace.turns.map((turn): TurnTrace => {
    const hidden = turn.calls.filter(
      (call) => judgesAnswers && call.tool === FINAL_ANSWER && (call.status !== 'done' || call.hooks.some(masks)),
    );
    const shown = {
      ...turn,
      hooks: withoutDrafts(turn.hooks),
      calls: turn.calls.map((call) => hideResult(hidden.includes(call) ? hideAnswer(call) : call)),
    };
    const { wire, replyAt } = turn.model;
    const failed = wire !== null && wire.response.status >= 400;
    if (failed || (turn.accepted && !turn.hooks.some(masks) && hidden.length === 0)) return shown;

    const messages = delegations[turn.delegation ?? -1]?.messages ?? main;
    const stored = messages[replyAt ?? -1];
    const isHidden = ({ id }: ToolCall) => hidden.some((call) => call.id === id);
    const reply = stored?.role === 'assistant' ? hideReply(stored, turn.accepted, isHidden) : null;
    if (reply && replyAt !== null) messages[replyAt] = reply;
    const response = wire && { ...wire, response: { ...wire.response, body: LEFT_OUT } };
    return { ...shown, model: { ...turn.model, reply, wire: response } };
  });
  return { ...trace, messages: main, delegations, turns, prompts: trace.prompts.map(hidePrompt) };
}

/** What hooks said of the replies of a missing execution is not known, so any of them may have been vetoed. */
function hideInherited(messages: readonly Message[], firstReply: number): Message[] {
  const isAnswer = (call: ToolCall) => call.function.name === FINAL_ANSWER;
  return messages.map((message, place) =>
    message.role === 'assistant' && place < firstReply ? hideReply(message, false, isAnswer) : message,
  );
}

/** The transcript has the hooks' replacement, but it keeps a vetoed text, and reasoning that no hook has seen. */
function hideReply(
  message: AssistantMessage,
  accepted: boolean,
  isHidden: (call: ToolCall) => boolean,
): AssistantMessage {
  const { role, content, tool_calls, ...reasoning } = message;
  const hide = (call: ToolCall) =>
    isHidden(call) ? { ...call, function: { ...call.function, arguments: LEFT_OUT } } : call;
  return {
    role,
    content: accepted ? content : content && LEFT_OUT,
    ...(tool_calls && { tool_calls: tool_calls.map(hide) }),
    ...Object.fromEntries(Object.keys(reasoning).map((name) => [name, LEFT_OUT])),
  };
}

function hideAnswer(call: CallTrace): CallTrace {
  const args = call.status === 'done' ? call.args : LEFT_OUT;
  return { ...call, asked: args, args };
}

function hideResult(call: CallTrace): CallTrace {
  const post = call.hooks.filter(({ when }) => when === 'post');
  const passed = call.result !== null && !post.some(masks) && !isVetoed({ hooks: post });
  // No hook sees the text of a crash or of an earlier attempt, so one that masks results has had no chance at it.
  const ifRead = (text: string | null) =>
    text === null || (passed && (post.length === 0 || call.result?.includes(text))) ? text : LEFT_OUT;
  return {
    ...call,
    hooks: withoutDrafts(call.hooks),
    dispatched: call.dispatched && (passed ? call.dispatched : { value: LEFT_OUT }),
    error: ifRead(call.error),
    lastFailure: ifRead(call.lastFailure),
  };
}

const hidePrompt = (prompt: PromptTrace): PromptTrace => ({
  ...prompt,
  text: isVetoed(prompt) ? '(a vetoed message, which is not shown)' : LEFT_OUT,
  hooks: withoutDrafts(prompt.hooks),
});

// People share the page, so it is made from a copy of the trace that lacks what hooks kept from the model or the user.
// It also lacks what could have escaped the hooks:
// - An approver's edit that a hook replaced, and earlier hooks' notes about any text that was replaced.
// - A masked argument wherever a reason, a note, an error, a summary or a key repeats it, and why a look-up failed.
// - Results and arguments that are not judged yet, and the messages of a missing execution.
// - A reply that reached no user: one that was cut off, a provider's refusal or an invalid typed answer.
// - The text of a crash or of an earlier attempt, if the agent has `post` hooks.
// - The model's reasoning and raw response, if the agent has `reply` hooks or masked any arguments.
import { same } from '../basics/json.js';
import { cut } from '../format/limits.js';
import type { AssistantMessage, Message, ToolCall } from '../format/messages.js';
import { type Clean, hideInCall, hideInHooks, LEFT_OUT, masks, unmaskedEdits } from './html-calls.js';
import { MaskedWords } from './masked-words.js';
import type { CallTrace, Messages, ModelTrace, Trace, TurnTrace } from './types.js';
import { isVetoed } from './wording.js';

export function withoutOriginals(trace: Trace): Trace {
  const calls = [...trace.turns.flatMap((turn) => turn.calls), ...trace.delegations];
  const clean = cleanerOf(trace, calls);
  const cleanIfAny = (text: string | null) => text && clean(text);
  const firstReplies = new Map(
    trace.turns
      .toReversed()
      .flatMap(({ delegation, model }) => (model.replyAt === null ? [] : [[delegation, model.replyAt]])),
  );
  const known = new Set([...trace.turns.map(({ said }) => said), ...calls.map(({ result }) => result)]);
  const copyOf = ({ messages }: Messages, delegation?: number) => {
    const inherited = trace.missing ? (firstReplies.get(delegation) ?? Infinity) : 0;
    return messages.map((message, place): Message => {
      if (message.role === 'system') return message;
      // What hooks said in a missing execution is not known, so any of its messages may hold what they hid.
      if (message.role === 'assistant') return place < inherited ? hideReply(message, false, () => LEFT_OUT) : message;
      return {
        ...message,
        content: place < inherited && !known.has(message.content) ? LEFT_OUT : clean(message.content),
      };
    });
  };
  const hide = <Call extends CallTrace>(call: Call, turn: TurnTrace | undefined): Call => {
    // A call that was handed over has the mask of its arguments as last judged, and no other.
    if (turn?.missing) return hideInCall({ ...call, asked: call.args }, true, clean);
    return hideInCall(call, !!turn?.accepted || call.decisions.length > 0, clean);
  };
  const hasMasks = calls.some(({ masked }) => masked);
  const main = copyOf(trace);
  const delegations = trace.delegations.map((task, index) => ({
    ...hide(task, trace.turns[task.afterTurns - 1]),
    messages: copyOf(task, index),
  }));

  const turns = trace.turns.map((turn, index): TurnTrace => {
    const shown = turn.calls.map((call) => hide(call, turn));
    const tasksIn = (tasks: Trace['delegations']) => tasks.filter(({ afterTurns }) => afterTurns === index + 1);
    const written = [...turn.calls, ...tasksIn(trace.delegations)];
    const changed = [...shown, ...tasksIn(delegations)].filter(
      ({ asked }, place) => !same(asked, written[place]?.asked),
    );
    const { native } = trace.delegations[turn.delegation ?? -1] ?? trace;
    const messages = delegations[turn.delegation ?? -1]?.messages ?? main;
    const { replyAt, lastFailure, passedOver } = turn.model;
    const asWritten = turn.accepted && !turn.hooks.some(masks) && changed.length === 0;
    // No hook sees reasoning, so one that masks replies has had no chance at it.
    const isJudged = [turn, ...turn.calls].some(({ hooks }) => hooks.some(({ when }) => when === 'reply'));
    const reply =
      asWritten && !((isJudged || hasMasks) && (native?.[replyAt ?? -1] || hasReasoning(turn)))
        ? undefined
        : hideTurn(turn, messages, changed, clean);
    return {
      ...turn,
      hooks: hideInHooks(turn.hooks, clean),
      calls: shown,
      model: {
        ...turn.model,
        ...reply,
        lastFailure: cleanIfAny(lastFailure),
        passedOver: passedOver.map((passed) => ({ ...passed, reason: clean(passed.reason) })),
      },
    };
  });
  return {
    ...trace,
    context: trace.context === null ? null : LEFT_OUT,
    reason: trace.ended === 'model_refused' ? LEFT_OUT : cleanIfAny(trace.reason),
    messages: main,
    delegations,
    turns,
    summaries: trace.summaries.map((each) => ({ ...each, text: cleanIfAny(each.text), error: cleanIfAny(each.error) })),
    prompts: trace.prompts.map((prompt) => ({
      ...prompt,
      text: isVetoed(prompt) ? '(a vetoed message, which is not shown)' : LEFT_OUT,
      hooks: hideInHooks(prompt.hooks, clean),
    })),
  };
}

/** Reasons, notices and summaries quote arguments, an approver's edit or a provider's refusal. */
function cleanerOf({ turns }: Trace, calls: readonly CallTrace[]): Clean {
  const words = new MaskedWords();
  for (const { args, shown } of calls.flatMap(({ masked = [] }) => masked)) words.add(args, shown);
  const quotes = new Set([
    ...calls.flatMap(unmaskedEdits).map((edit) => cut(JSON.stringify(edit))),
    ...turns.flatMap(({ model }) => model.refusal ?? []),
  ]);
  // A notice holds its outcome as a JSON string.
  const forms = [...quotes].flatMap((quote) => [quote, JSON.stringify(quote).slice(1, -1)]);
  // Hooks have seen these whole, and they quote nothing that is hidden.
  const plain = calls.filter(({ status, masked, approvals, dispatched, hooks }) => {
    return status === 'done' && dispatched && !masked && approvals.length === 0 && !isVetoed({ hooks });
  });
  const judged = new Set([...turns.map(({ said }) => said), ...plain.map(({ result }) => result)]);
  return (text) =>
    judged.has(text) ? text : words.hide(forms.reduce((rest, form) => rest.replaceAll(form, LEFT_OUT), text));
}

/** Reasoning that is in a response, and that the transcript does not keep. */
const THOUGHTS = /\/(think|thought)\b|"(reasoning|thinking)\w*":\s*"[^"]/i;

function hasReasoning({ usage, model: { reply, wire } }: TurnTrace): boolean {
  const { role, content, tool_calls, ...reasoning } = reply ?? {};
  return usage.reasoning > 0 || Object.values(reasoning).some(Boolean) || THOUGHTS.test(wire?.response.body ?? '');
}

/** Puts the reply as it may be shown into `messages`, and gives it with a response that lacks the original. */
function hideTurn(
  { model, accepted }: TurnTrace,
  messages: Message[],
  changed: readonly CallTrace[],
  clean: Clean,
): Pick<ModelTrace, 'reply' | 'wire'> {
  const { wire, replyAt } = model;
  const argumentsOf = ({ id, function: written }: ToolCall) => {
    const call = changed.find((each) => each.id === id);
    return call ? JSON.stringify(call.asked) : written.arguments;
  };
  const stored = messages[replyAt ?? -1];
  const reply = stored?.role === 'assistant' ? hideReply(stored, accepted, argumentsOf) : null;
  if (reply && replyAt !== null) messages[replyAt] = reply;
  if (!wire) return { reply, wire };
  const body = wire.response.status >= 400 ? clean(wire.response.body) : LEFT_OUT;
  return { reply, wire: { ...wire, response: { ...wire.response, body } } };
}

/** The transcript has the hooks' replacement, but it keeps a vetoed text, and reasoning that no hook has seen. */
function hideReply(
  message: AssistantMessage,
  accepted: boolean,
  argumentsOf: (call: ToolCall) => string,
): AssistantMessage {
  const { role, content, tool_calls, ...reasoning } = message;
  const hide = (call: ToolCall) => ({ ...call, function: { ...call.function, arguments: argumentsOf(call) } });
  return {
    role,
    content: accepted ? content : content && LEFT_OUT,
    ...(tool_calls && { tool_calls: tool_calls.map(hide) }),
    ...Object.fromEntries(Object.keys(reasoning).map((name) => [name, LEFT_OUT])),
  };
}

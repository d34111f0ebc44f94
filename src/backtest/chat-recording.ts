import type { Agent } from '../api/define-agent.js';
import { type Json, parseJson } from '../basics/json.js';
import { opening } from '../core/input.js';
import { fold, foldStep } from '../core/record/fold.js';
import { BLANK, callsInHand } from '../core/record/record.js';
import type { Fact, Plan } from '../format/facts.js';
import { fitResult } from '../format/limits.js';
import { NO_USAGE } from '../format/messages.js';
import { inexactNumber } from '../models/arguments.js';
import { holdsCall } from '../models/markup.js';
import { toCompletion } from '../models/reply.js';
import type { LoggedCall, LoggedMessage } from './chat-messages.js';
import type { Found } from './logs/gathering.js';
import { type Located, refusal } from './logs/json-values.js';
import type { Recording } from './recording.js';

/** A log does not say how its calls were run, and a back-test does not ask. */
const ANY_PLAN: Plan = { effect: 'write', timeoutMs: 0, attempts: 1, local: false };

export type Chat = Omit<Found, 'messages'> & { messages: LoggedMessage[] };

/** One conversation of a log, as the facts of a run that had no hooks. */
export function recordingOfChat(agent: Agent, { id, at, context, messages }: Chat, now: number): Recording {
  // Only the run's settings are wanted here. The user's messages follow in the order of the log.
  const [started] = opening(agent, { prompt: '-', context: agent.context && context }, now);
  if (started?.type !== 'started') throw refusal(at, started?.type === 'closing' ? (started.ending.reason ?? '') : '');
  const facts: Recording['facts'] = [];
  let record = BLANK;
  function take(fact: Fact): void {
    const before = record;
    record = fold(before, fact);
    facts.push({ fact, at: now, before, record });
  }
  // Another framework gives a typed answer in its own way, so a reply in plain text is no fault here.
  take({ ...started, settings: { ...started.settings, answerTool: undefined } });
  let turn = 0;
  for (const message of messages) {
    if (message.role === 'user') {
      const { text, attachments } = message;
      take({ type: 'said', text, ...(attachments.length > 0 && { attachments }) });
      continue;
    }
    const reply = toCompletion(
      { text: message.text, calls: message.calls, usage: NO_USAGE },
      { turn: ++turn, earlier: [] },
    );
    if (message.calls.length === 0 && holdsCall(message.text, started.settings.tools)) {
      throw refusal(
        message.at,
        `Turn ${turn} has a call written as text, which is not read. Put it in \`tool_calls\`.`,
      );
    }
    if (reply.unusable) throw refusal(message.at, `Turn ${turn} cannot be played: ${reply.unusable.reason}.`);
    take({ type: 'replied', ms: 0, ...reply });
    take({ type: 'reviewed', hooks: [], accepted: true });
    const made = callsInHand(record);
    for (const [index, logged] of message.calls.entries()) {
      const { position: call = 0, args = null } = made[index] ?? {};
      if (isUnreadable(logged, args, message.at)) {
        take({ type: 'refused', call, hooks: [], status: 'invalid', answer: logged.result?.text ?? '' });
        continue;
      }
      take({ type: 'cleared', call, hooks: [], args, at: now, plan: ANY_PLAN });
      record = foldStep(record, { step: 'dispatch', calls: [call] });
      take(outcomeOf(call, logged));
      // No model reads this transcript, so the result need not be written out as text again.
      take({ type: 'settled', call, hooks: [], answer: logged.result?.text ?? '' });
      // The transcript needs a result for every call, but one that the log lacks is not played to the hooks.
      if (!logged.result) facts.splice(-2);
    }
  }
  return { id, startedAt: now, facts, fromLog: true };
}

/** No framework can have run a call whose arguments are not JSON. */
function isUnreadable({ name, arguments: written, result }: LoggedCall, args: Json, at: Located): boolean {
  if (typeof args !== 'string' || typeof written !== 'string' || parseJson(written) !== undefined) return false;
  if (!result || result.failed) return true;
  // A log may hold the arguments of a call that ran in another notation, such as Python's.
  throw refusal(
    at,
    `A call of ${name} has a result, but its arguments are not JSON. Write them as JSON, or give the result \`"is_error": true\` if the call did not run.`,
  );
}

function outcomeOf(call: number, { result }: LoggedCall): Fact {
  if (result?.failed) return { type: 'threw', call, status: 'failed', message: result.text, error: result.text };
  return { type: 'returned', call, result: result ? fitResult(valueIn(result.text)) : null };
}

/** JSON text becomes its value, unless that would round a long number such as an id. */
function valueIn(text: string): Json {
  const value = parseJson(text);
  return value === undefined || (/\d{16}/.test(text) && inexactNumber(text, false)) ? text : value;
}

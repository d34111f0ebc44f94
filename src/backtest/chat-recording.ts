import type { Agent } from '../api/define-agent.js';
import { type Json, parseJson } from '../basics/json.js';
import { opening } from '../core/input.js';
import { callsInHand } from '../core/record/record.js';
import type { Fact, Plan, Step } from '../format/facts.js';
import { fitResult } from '../format/limits.js';
import { NO_USAGE } from '../format/messages.js';
import { Story } from '../history/story.js';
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
  // Another framework gives a typed answer in its own way, so a reply in plain text is no fault here.
  const story = new Story();
  const facts: Recording['facts'] = [];
  const take = (taken: Fact[], next: Step = { step: 'yield' }) =>
    [...story.read({ kind: 'entry', at: now, entry: { at: now, facts: taken, next }, build: null })].filter(
      (item) => item.kind === 'fact',
    );
  facts.push(...take([{ ...started, settings: { ...started.settings, answerTool: undefined } }]));

  let turn = 0;
  for (const message of messages) {
    if (message.role === 'user') {
      const { text, attachments } = message;
      facts.push(...take([{ type: 'said', text, ...(attachments.length > 0 && { attachments }) }]));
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
    facts.push(
      ...take([
        { type: 'replied', ms: 0, ...reply },
        { type: 'reviewed', hooks: [], accepted: true },
      ]),
    );
    const made = callsInHand(story.record);
    for (const [index, logged] of message.calls.entries()) {
      const { position: call = 0, args = null } = made[index] ?? {};
      if (isUnreadable(logged, args, message.at)) {
        facts.push(
          ...take([{ type: 'refused', call, hooks: [], status: 'invalid', answer: logged.result?.text ?? '' }]),
        );
        continue;
      }
      facts.push(
        ...take([{ type: 'cleared', call, hooks: [], args, at: now, plan: ANY_PLAN }], {
          step: 'dispatch',
          calls: [call],
        }),
      );
      const outcome = take([outcomeOf(call, logged), { type: 'settled', call, hooks: [] }]);
      // The transcript needs a result for every call, but one that the log lacks is not played to the hooks.
      if (logged.result) facts.push(...outcome);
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

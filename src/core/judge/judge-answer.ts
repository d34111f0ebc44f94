import { z } from 'zod';
import { validateArgs } from '../../api/arguments.js';
import { validate } from '../../api/schema.js';
import { deepFreeze, parseJson } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import type { CallIn } from '../calls/call.js';
import { statusOf } from '../calls/call.js';
import * as notices from '../notices.js';
import { Chain, type JudgeInput } from './chain.js';
import { refuse, refuseInvalid } from './judge-call.js';
import { settleText } from './settle-text.js';

/**
 * Checks a typed answer, whatever the provider claims of it, and runs the `reply` hooks over its JSON.
 * An answer that is turned away goes back to the model with the reason.
 */
export function judgeAnswer(input: JudgeInput, call: CallIn<'judging'>): Fact[] {
  // The calls of a task that was given beside the answer come after those in hand, and count too.
  const { calls, transcript } = input.record;
  const others = calls.slice(transcript.sections.at(-1)?.calls).filter(({ position }) => position !== call.position);
  if (others.some(({ kind }) => kind === 'answer')) return refuseInvalid(call, notices.ANSWERED_TWICE);
  // The model wrote the answer before it knew how these went.
  if (others.some((other) => statusOf(other) !== 'done')) return refuseInvalid(call, notices.ANSWER_TOO_EARLY);
  if (call.trial.malformed) return refuseInvalid(call, call.trial.malformed);
  // A deploy may have removed the schema that the run was started with.
  const schema = input.agent.output?.schema ?? z.json();
  const given = validateArgs({ input: schema }, call.trial.proposed);
  if (!given.ok) return refuseInvalid(call, `the answer is not valid: ${given.problem}`);

  const chain = new Chain(input, 'reply', call.position);
  const { text } = settleText(chain, JSON.stringify(given.value), (hook, text, run) =>
    hook.reply?.(deepFreeze({ text, calls: [], object: parseJson(text) }), run),
  );
  const wanted = chain.wanted();
  if (wanted) return wanted;
  if (chain.block) return refuse(chain, call, given.value);

  const judged = { call: call.position, hooks: chain.records };
  const object = text === undefined ? given : validate(schema, parseJson(text));
  if (object.ok) return [{ type: 'concluded', ...judged, object: object.value, answer: notices.ANSWER_TAKEN }];
  const answer = notices.invalid(call.tool, `a rule changed the answer, which then was not valid: ${object.problem}`);
  return [{ type: 'refused', ...judged, status: 'invalid', answer }];
}

// What a call that no hook has vetoed still needs: approvals, locks and holds.

import { validateArgs } from '../../api/arguments.js';
import type { Tool } from '../../api/hook.js';
import type { HookOutcome } from '../../api/run-hook.js';
import { type Json, same } from '../../basics/json.js';
import type { Claim, LockTerms, Plan, Question } from '../../format/facts.js';
import type { Trial } from '../calls/call.js';
import { actsWithin } from '../calls/timing.js';

/** What each hook said of the settled arguments, by its name. */
type Outcomes = ReadonlyMap<string, HookOutcome>;
type OpenQuestion = Pick<Question, 'rule' | 'reason' | 'onVeto'> & { timeoutMs: number };

/**
 * The next thing to ask a person. An approval answers one rule, for one reason, about one set of arguments. Whoever
 * gave it is asked again if the hooks now arrive at other arguments, even at some that would need no approval.
 */
export function openQuestion(
  trial: Trial,
  tool: Tool,
  proposal: Json,
  args: Json,
  outcomes: Outcomes,
): OpenQuestion | undefined {
  // What a person saw or typed is compared as the schema reads it, with its defaults filled in.
  const isThis = (given: Json) => {
    const read = same(given, trial.proposed) ? { ok: true, value: proposal } : validateArgs(tool, given);
    return 'value' in read && same(read.value, args);
  };
  const answered = trial.approvals.filter((given) => isThis(given.args)).map(({ question }) => question);

  for (const [rule, outcome] of outcomes) {
    if (outcome.verdict !== 'ask') continue;
    if (answered.some((question) => question.rule === rule && question.reason === outcome.reason)) continue;
    return { rule, reason: outcome.reason, timeoutMs: outcome.timeoutMs, onVeto: outcome.onVeto };
  }
  const last = trial.approvals.at(-1);
  if (!last || isThis(last.args)) return undefined;
  const { rule, onVeto } = last.question;
  return { rule, reason: 'the hooks changed the arguments that were approved', timeoutMs: last.timeoutMs, onVeto };
}

export const claimsOf = (outcomes: Outcomes, plan: Plan): Claim[] =>
  [...outcomes].flatMap(([rule, outcome]) => {
    if (outcome.verdict !== 'reserve') return [];
    const { verdict, ...claim } = outcome;
    return [{ rule, ...claim, actsWithinMs: actsWithin(plan) }];
  });

/** All runs take locks in one order, so that none waits in a circle. */
export const locksOf = (outcomes: Outcomes, plan: Plan): LockTerms[] =>
  [...outcomes]
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .flatMap(([rule, outcome]) => {
      if (outcome.verdict !== 'lock') return [];
      const { key, timeoutMs: waitMs, onVeto } = outcome;
      return [{ rule, key, amount: 1, max: 1, windowMs: 1, actsWithinMs: actsWithin(plan), waitMs, onVeto }];
    });

// What a call that no hook has vetoed still needs: approvals, locks and holds.

import { validateArgs } from '../../api/arguments.js';
import type { Tool } from '../../api/hook.js';
import type { HookOutcome } from '../../api/run-hook.js';
import { type Json, same } from '../../basics/json.js';
import type { Claim, LockTerms, Plan, Question } from '../../format/facts.js';
import type { Authority } from '../../format/terms.js';
import { isSamePerson } from '../calls/authority.js';
import type { Trial } from '../calls/call.js';
import { actsWithin } from '../calls/timing.js';

/** What each hook said of the settled arguments, by its name. */
type Outcomes = ReadonlyMap<string, HookOutcome>;
export type OpenQuestion = Pick<Question, 'rule' | 'reason' | 'onVeto' | 'from' | 'count' | 'approvedBy'> & {
  timeoutMs: number;
};

const termsOf = ({ from, count }: Authority): Authority => ({ ...(from && { from }), ...(count && { count }) });

/**
 * Who has approved these arguments, and the next thing to ask a person. An approval answers one rule, for one reason
 * and one authority, about one set of arguments. Whoever gave it is asked again if the hooks now arrive at other
 * arguments, even at some that would need no approval.
 */
export function approvalsOf(
  trial: Trial,
  tool: Tool,
  proposal: Json,
  args: Json,
  outcomes: Outcomes,
): { approvedBy: string[]; open?: OpenQuestion } {
  // What a person saw or typed is compared as the schema reads it, with its defaults filled in.
  const isThis = (given: Json) => {
    const read = same(given, trial.proposed) ? { ok: true, value: proposal } : validateArgs(tool, given);
    return 'value' in read && same(read.value, args);
  };
  const lastEdit = trial.approvals.findLastIndex(({ answer }) => 'args' in answer);
  const given = trial.approvals
    .slice(Math.max(0, lastEdit))
    .flatMap(({ question, answer, args }) =>
      answer.outcome === 'approved' && isThis(args) ? { question, people: [...(answer.with ?? []), answer.by] } : [],
    );
  const approvedBy = given
    .flatMap(({ people }) => people)
    .filter((name, index, all) => all.findIndex((other) => isSamePerson(name, other)) === index);

  for (const [rule, outcome] of outcomes) {
    if (outcome.verdict !== 'ask') continue;
    const { reason, timeoutMs, onVeto, count = 1 } = outcome;
    const isAnswer = ({ question }: (typeof given)[number]) =>
      question.rule === rule && question.reason === reason && same(termsOf(question), termsOf(outcome));
    const { people = [] } = given.findLast(isAnswer) ?? {};
    if (people.length >= count) continue;
    const soFar = people.length > 0 && { approvedBy: people };
    return { approvedBy, open: { rule, reason, timeoutMs, onVeto, ...termsOf(outcome), ...soFar } };
  }
  const last = trial.approvals.at(-1);
  if (!last || isThis(last.args)) return { approvedBy };
  const { question, timeoutMs } = last;
  const reason = 'the hooks changed the arguments that were approved';
  return {
    approvedBy,
    open: { rule: question.rule, reason, timeoutMs, onVeto: question.onVeto, ...termsOf(question) },
  };
}

/** The rules that gave one kind of verdict, each with its outcome. */
const giving = <Kind extends HookOutcome['verdict']>(kind: Kind, outcomes: Outcomes) =>
  [...outcomes].filter((each): each is [string, HookOutcome & { verdict: Kind }] => each[1].verdict === kind);

export const claimsOf = (outcomes: Outcomes, plan: Plan): Claim[] =>
  giving('reserve', outcomes).map(([rule, { verdict, ...claim }]) => ({
    rule,
    ...claim,
    actsWithinMs: actsWithin(plan),
  }));

/** All runs take locks in one order, so that none waits in a circle. */
export const locksOf = (outcomes: Outcomes, plan: Plan): LockTerms[] =>
  giving('lock', outcomes)
    .sort(([a], [b]) => (a < b ? -1 : 1))
    .map(([rule, { key, timeoutMs: waitMs, onVeto }]) => ({
      rule,
      key,
      amount: 1,
      max: 1,
      windowMs: 1,
      actsWithinMs: actsWithin(plan),
      waitMs,
      onVeto,
    }));

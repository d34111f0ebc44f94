// Token budgets. What a request may cost is held before it is sent, and corrected once its reply says what it did cost.

import { hasApprovedCall } from './scopes/stopping.js';
import { type HookOutcome, runHook } from '../api/run-hook.js';
import { veto } from '../api/verdicts.js';
import { formatDuration } from '../basics/duration.js';
import { sum } from '../budgets/amounts.js';
import { ledgerKey } from '../budgets/ledger.js';
import type { Claim, Fact, FactOf, Receipt } from '../format/facts.js';
import { notFound } from '../format/lookups.js';
import type { Usage } from '../format/terms.js';
import { estimateOf, type RequestStep } from './estimate.js';
import { Chain, type JudgeInput } from './judge/chain.js';
import { contextView } from './judge/run-view.js';
import type { Move } from './ports.js';
import { isOwedLookup } from './record/record.js';
import { addUsage, countedUsage } from './record/usage.js';

type Priced = [rule: string, outcome: HookOutcome];
type Stage = FactOf<'metered'>['stage'];

/** How long a user is told to wait for a ledger that does not answer. */
const UNREACHABLE_MS = 60_000;

/** Sees a booking through, ends the exchange if a budget is spent, and books the tokens that have been used since. */
export function bookTokens(input: JudgeInput): Move | undefined {
  const { claims, receipts, unbooked, held, fresh, stage } = input.record.metering;
  if (receipts.length < claims.length) return { step: 'spend' };
  // A call that a person has approved needs no more tokens, so it is not dropped for those that were used.
  const goesOn = input.record.run.outcome || (stage !== 'hold' && hasApprovedCall(input.record));
  for (const [index, claim] of goesOn ? [] : claims.entries()) {
    const reason = whySpent(claim, receipts[index]);
    if (reason) return stop(input, claim.rule, reason, receipts[index]);
  }
  if (held) return fresh ? undefined : correctTokens(input);
  const priced = unbooked.input + unbooked.output > 0 ? price(input, unbooked) : [];
  return priced.length > 0 ? metered(input, priced, claimsIn(priced)) : undefined;
}

/** Puts what a request really cost in the place of its hold. That is nothing if it failed or was never sent. */
export function correctTokens(input: JudgeInput): Fact[] | undefined {
  const { held, unbooked } = input.record.metering;
  if (!held) return undefined;
  const priced = unbooked.input + unbooked.output > 0 ? price(input, unbooked) : [];
  const claims = claimsIn(priced);
  const unused = held.claims
    .filter((hold) => !claims.some((claim) => ledgerKey(claim) === ledgerKey(hold)))
    .map(({ needs, ...hold }) => ({ ...hold, amount: 0 }));
  return metered(input, priced, [...claims, ...unused], 'correct');
}

/** Holds what the next request may cost. It is sent only if its input fits, since the reply's length is a guess. */
export function holdTokens(input: JudgeInput, request: RequestStep): Fact[] | undefined {
  const { agent, record } = input;
  const { fresh, stage } = record.metering;
  if ((fresh && stage === 'hold') || record.run.outcome || !agent.hooks.some((hook) => hook.meter)) return undefined;
  if (record.metering.held) return correctTokens(input);
  const estimate = estimateOf(record, request);
  const certain = { ...estimate, output: 0 };
  const priced = price(input, certain, addUsage(countedUsage(record), certain));
  if (priced.length === 0) return undefined;
  const most = claimsIn(price(input, estimate));
  const claims = claimsIn(priced).map((claim) => {
    const amount = Math.max(claim.amount, most.find(({ rule }) => rule === claim.rule)?.amount ?? 0);
    return { ...claim, amount, needs: claim.amount };
  });
  return metered(input, priced, claims, 'hold');
}

/** Ends the exchange in the name of a shared budget, and says when to try again. */
function stop(input: JudgeInput, rule: string, reason: string, receipt: Receipt | undefined): Fact[] {
  const at = !receipt || receipt.outcome === 'unanswered' ? input.now + UNREACHABLE_MS : receipt.retryAt;
  const advice = at === undefined ? '' : `. Try again after ${new Date(at).toISOString()}`;
  return metered(input, [[rule, veto(reason + advice)]], [], undefined, at);
}

function whySpent({ amount, needs, max, windowMs }: Claim, receipt: Receipt | undefined): string | undefined {
  if (amount === 0 && needs === undefined) return undefined;
  if (!receipt || receipt.outcome === 'unanswered') return 'the shared token budget could not be checked';
  if (receipt.outcome === 'granted') return undefined;
  const budget = `a budget of ${max} (shared, over ${formatDuration(windowMs)})`;
  if (needs === undefined) return `the model has cost ${sum([receipt.used, amount])} of ${budget}`;
  return `the next request would cost ${needs}, with ${receipt.used} used or held of ${budget}`;
}

/** What each `meter` says of some tokens. One that only allows is left out. */
function price({ agent, record }: JudgeInput, usage: Usage, ahead?: Usage): Priced[] {
  return agent.hooks
    .filter((hook) => hook.meter)
    .map((hook): Priced => [hook.name, runHook('meter', () => hook.meter?.(usage, contextView(agent, record), ahead))])
    .filter(([, { verdict }]) => verdict !== 'allow');
}

const claimsIn = (priced: Priced[]): Claim[] =>
  priced.flatMap(([rule, outcome]) => {
    if (outcome.verdict !== 'reserve') return [];
    const { verdict, ...claim } = outcome;
    return [{ rule, ...claim }];
  });

function metered(input: JudgeInput, priced: Priced[], claims: Claim[], stage?: Stage, retryAt?: number): Fact[] {
  const chain = new Chain(input, 'reply');
  for (const [rule, outcome] of priced) chain.add(rule, outcome);
  const booked: Fact = { type: 'metered', hooks: chain.records, claims, ...(stage && { stage }) };
  // A result is judged even in an exchange that has ended, and its hook must not go on asking a budget that says no.
  const unasked = chain.block && isOwedLookup(input.record) ? [notFound(chain.reason)] : [];
  return [booked, ...chain.consequence('stop', retryAt), ...unasked];
}

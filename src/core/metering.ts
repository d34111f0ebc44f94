// Token budgets. What a request may cost is held before it is sent, and corrected once its reply says what it did cost.

import { type HookOutcome, runHook } from '../api/run-hook.js';
import { veto } from '../api/verdicts.js';
import { formatDuration } from '../basics/duration.js';
import { sum } from '../budgets/amounts.js';
import { ledgerKey } from '../budgets/ledger.js';
import type { Claim, Fact, FactOf, Receipt } from '../format/facts.js';
import type { Usage } from '../format/terms.js';
import { estimateOf, type RequestStep } from './estimate.js';
import { Chain, type JudgeInput } from './judge/chain.js';
import { contextView } from './judge/run-view.js';
import type { Move } from './ports.js';
import { addUsage, countedUsage } from './record/usage.js';

type Priced = [rule: string, outcome: HookOutcome];

/** Sees a booking through, ends the run if a budget is spent, and books the tokens that have been used since. */
export function bookTokens(input: JudgeInput): Move | undefined {
  const { claims, receipts, unbooked, held, fresh } = input.record.metering;
  if (receipts.length < claims.length) return { step: 'spend' };
  for (const [index, claim] of input.record.run.outcome ? [] : claims.entries()) {
    const reason = whySpent(claim, receipts[index]);
    if (reason) return metered(input, [[claim.rule, veto(reason)]], []);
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

function metered(input: JudgeInput, priced: Priced[], claims: Claim[], stage?: FactOf<'metered'>['stage']): Fact[] {
  const chain = new Chain(input, 'reply');
  for (const [rule, outcome] of priced) chain.add(rule, outcome);
  return [{ type: 'metered', hooks: chain.records, claims, ...(stage && { stage }) }, ...chain.consequence('stop')];
}

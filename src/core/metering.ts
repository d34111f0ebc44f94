// Token budgets that runs share. Tokens are booked after they are used, and the budgets are read before each turn.
import { type HookOutcome, runHook } from '../api/run-hook.js';
import { veto } from '../api/verdicts.js';
import { formatDuration } from '../basics/duration.js';
import { sum } from '../budgets/amounts.js';
import type { Claim, Fact, Receipt } from '../format/facts.js';
import { Chain, type JudgeInput } from './judge/chain.js';
import { contextView } from './judge/run-view.js';
import type { Move } from './ports.js';

/** Books the tokens that are not yet booked, and ends the run if that spends a budget. */
export function bookTokens(input: JudgeInput): Move | undefined {
  const { claims, receipts, unbooked } = input.record.metering;
  if (receipts.length < claims.length) return { step: 'spend' };
  for (const [index, claim] of input.record.ending ? [] : claims.entries()) {
    const reason = whySpent(claim, receipts[index]);
    if (reason) return metered(input, [[claim.rule, veto(reason, { onVeto: 'stop' })]]);
  }
  return unbooked.input + unbooked.output > 0 ? meter(input) : undefined;
}

/** Reads the budgets before a turn, since other runs may have spent them meanwhile. */
export const checkTokens = (input: JudgeInput): Move | undefined =>
  input.record.metering.fresh ? undefined : meter(input);

function whySpent({ amount, max, windowMs }: Claim, receipt: Receipt | undefined): string | undefined {
  if (!receipt || receipt.outcome === 'unanswered') return 'the shared token budget could not be checked';
  const spent = sum([receipt.used, amount]);
  if (amount > 0 ? spent <= max : spent < max) return undefined;
  return `the model has cost ${spent} of a budget of ${max} (shared, over ${formatDuration(windowMs)})`;
}

function meter(input: JudgeInput): Fact[] | undefined {
  const { agent, record } = input;
  const hooks = agent.hooks.filter((hook) => hook.meter);
  if (hooks.length === 0) return undefined;
  const context = () => contextView(agent, record);
  return metered(
    input,
    hooks.map((hook) => [hook.name, runHook('meter', () => hook.meter?.(record.metering.unbooked, context()))]),
  );
}

function metered(input: JudgeInput, outcomes: [rule: string, HookOutcome][]): Fact[] {
  const chain = new Chain(input, 'reply');
  const claims: Claim[] = [];
  for (const [rule, outcome] of outcomes) {
    chain.add(rule, outcome);
    if (outcome.verdict !== 'reserve') continue;
    const { verdict, ...claim } = outcome;
    claims.push({ rule, ...claim });
  }
  return [{ type: 'metered', hooks: chain.records, claims }, ...chain.consequence('stop')];
}

import { sum } from '../budgets/amounts.js';
import { ledgerKey } from '../budgets/ledger.js';
import type { CallRecord } from '../core/record/record.js';
import type { Claim, Receipt } from '../format/facts.js';

/** The amounts that runs of a back-test hold, by budget. */
class Holds {
  private readonly held = new Map<string, { amount: number; at: number }[]>();

  used(claim: Claim, now: number): number {
    const live = this.held.get(ledgerKey(claim))?.filter(({ at }) => at + claim.windowMs > now) ?? [];
    this.held.set(ledgerKey(claim), live);
    return sum(live.map(({ amount }) => amount));
  }

  add(claims: readonly Claim[], at: number): void {
    for (const claim of claims) {
      this.held.set(ledgerKey(claim), [...(this.held.get(ledgerKey(claim)) ?? []), { amount: claim.amount, at }]);
    }
  }
}

/**
 * Shared budgets as they would have stood. Where a ledger really answered, its figure is the base and only
 * the difference that the new hooks make is added. So runs outside the back-test still count.
 */
export class SimulatedBudgets {
  private readonly real = new Holds();
  private readonly simulated = new Holds();

  /** Takes one call's claims, in time order. Returns the first that would have been refused. */
  settle(real: CallRecord, judged: CallRecord, now: number): { claim: Claim; receipt: Receipt } | undefined {
    const refusal = judged.claims
      .map((claim) => ({ claim, receipt: this.answer(claim, real, now) }))
      .find(({ receipt }) => receipt.outcome !== 'granted');
    if (!['failed', 'vetoed', 'skipped'].includes(real.status)) this.real.add(real.claims, now);
    if (!refusal && real.status !== 'failed') this.simulated.add(judged.claims, now);
    return refusal;
  }

  private answer(claim: Claim, real: CallRecord, now: number): Receipt {
    const index = real.claims.findIndex((made) => ledgerKey(made) === ledgerKey(claim));
    const [made, receipt] = [real.claims[index], real.receipts[index]];
    if (receipt?.outcome === 'unanswered') return receipt;
    const others = made && receipt ? [-this.real.used(made, now), receipt.used] : [];
    const used = Math.max(0, sum([this.simulated.used(claim, now), ...others]));
    return { outcome: sum([used, claim.amount]) <= claim.max ? 'granted' : 'refused', used, at: now };
  }
}

import { setImmediate } from 'node:timers/promises';
import { sum } from '../budgets/amounts.js';
import { fitsIn, ledgerKey } from '../budgets/ledger.js';
import type { Claim, Receipt } from '../format/facts.js';

/** What one call really claimed, what the ledgers said, and how the call ended. */
export interface RealClaims {
  claims: readonly Claim[];
  receipts: readonly Receipt[];
  status: string;
}

/** The amounts that runs of a back-test hold. */
class Holds {
  /** By budget, the total taken at each time. A chat log has one time, so its length costs nothing here. */
  private readonly totals = new Map<string, Map<number, number>>();
  private readonly owned = new WeakMap<RealClaims, { key: string; amount: number; at: number }[]>();

  used(claim: Claim, now: number, apartFrom: RealClaims): number {
    const isLive = (at: number) => at + claim.windowMs > now;
    const all = [...(this.totals.get(ledgerKey(claim)) ?? [])].flatMap(([at, total]) => (isLive(at) ? total : []));
    const own = this.heldBy(apartFrom, claim).flatMap(({ at, amount }) => (isLive(at) ? -amount : []));
    return sum([...all, ...own]);
  }

  add(claim: Claim, at: number, owner: RealClaims): void {
    const hold = { key: ledgerKey(claim), amount: claim.amount, at };
    this.owned.set(owner, [...(this.owned.get(owner) ?? []), hold]);
    this.book(hold.key, at, hold.amount);
  }

  remove(owner: RealClaims): void {
    for (const hold of this.owned.get(owner) ?? []) this.book(hold.key, hold.at, -hold.amount);
    this.owned.delete(owner);
  }

  private heldBy(owner: RealClaims, claim: Claim) {
    return (this.owned.get(owner) ?? []).filter(({ key }) => key === ledgerKey(claim));
  }

  private book(key: string, at: number, amount: number): void {
    const totals = this.totals.get(key) ?? new Map<number, number>();
    this.totals.set(key, totals.set(at, sum([totals.get(at) ?? 0, amount])));
  }
}

/**
 * Shared budgets as they would have stood. Where a ledger really answered, its figure is the base and only
 * the difference that the new hooks make is added. So runs outside the back-test still count.
 */
export class SimulatedBudgets {
  private readonly real = new Holds();
  private readonly simulated = new Holds();
  /** Earliest first. A ledger answers many claims in one millisecond, and what was used by then tells their order. */
  private readonly agenda: { at: number; used: number; act(): void }[] = [];

  /** Lets every claim up to this time have its turn, and its run play on to its next claim. */
  async runUntil(time: number): Promise<void> {
    while (this.agenda[0] && this.agenda[0].at <= time) {
      this.agenda.shift()?.act();
      await setImmediate();
    }
  }

  /** `freedAt` is when the run learned that a person had found the call not to have happened. */
  noteReal(real: RealClaims, freedAt?: number): void {
    if (freedAt !== undefined) this.schedule({ at: freedAt, used: -1 }, () => this.free(real));
    else if (['failed', 'vetoed', 'skipped'].includes(real.status)) return;
    for (const [index, claim] of real.claims.entries()) {
      const receipt = real.receipts[index];
      if (!receipt || !('at' in receipt) || claim.needs !== undefined) continue;
      this.schedule(receipt, () => this.real.add(claim, receipt.at, real));
    }
  }

  private free(owner: RealClaims): void {
    this.real.remove(owner);
    this.simulated.remove(owner);
  }

  /** Answers a claim once all earlier claims, of every run, have been answered. Spending books it either way. */
  async take(claim: Claim, real: RealClaims, now: number, action: 'take' | 'spend' = 'take'): Promise<Receipt> {
    const index = real.claims.findIndex((made) => ledgerKey(made) === ledgerKey(claim));
    const [made, receipt] = [real.claims[index], real.receipts[index]];
    if (receipt?.outcome === 'unanswered') return receipt;
    const { at } = receipt ?? { at: now };
    await new Promise<void>((resolve) => this.schedule(receipt ?? { at, used: 0 }, resolve));

    const outside = made && receipt ? [-this.real.used(made, at, real), receipt.used] : [];
    const used = Math.max(0, sum([this.simulated.used(claim, at, real), ...outside]));
    const fits = fitsIn(used, claim);
    // An estimate is not played. Those that other runs really held are in the ledger's figure.
    if (claim.needs === undefined && (fits || action === 'spend')) this.simulated.add(claim, at, real);
    return { outcome: fits ? 'granted' : 'refused', used, at };
  }

  release(real: RealClaims): void {
    this.simulated.remove(real);
  }

  private schedule({ at, used }: { at: number; used: number }, act: () => void): void {
    const place = this.agenda.findLastIndex((other) => (other.at - at || other.used - used) <= 0) + 1;
    this.agenda.splice(place, 0, { at, used, act });
  }
}

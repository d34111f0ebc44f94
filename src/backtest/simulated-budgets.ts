import { setImmediate } from 'node:timers/promises';
import { sum } from '../budgets/amounts.js';
import { fitsIn, ledgerKey } from '../budgets/ledger.js';
import type { Claim, Receipt } from '../format/facts.js';

/** A claim that was really made, with the ledger's answer. */
export interface Asked {
  claim: Claim;
  receipt: Receipt;
}

export const askedOf = (claims: readonly Claim[], receipts: readonly Receipt[]): Asked[] =>
  claims.flatMap((claim, index) => (receipts[index] ? { claim, receipt: receipts[index] } : []));

/** A call, or a booking of tokens. */
export interface Claimant {
  asked: readonly Asked[];
}

const isFor = (claim: Claim) => (asked: Asked) => ledgerKey(asked.claim) === ledgerKey(claim);

/**
 * Only a claimant's last claim on a budget is played, and no estimate. The others were soon given back or replaced,
 * and while they stood they are in the ledger's figures.
 */
const isPlayed = ({ asked }: Claimant, each: Asked) =>
  each.claim.needs === undefined && asked.findLast(isFor(each.claim)) === each;

/** The amounts that runs of a back-test hold. */
class Holds {
  /** By budget, the total taken at each time. A chat log has one time, so its length costs nothing here. */
  private readonly totals = new Map<string, Map<number, number>>();
  private readonly owned = new WeakMap<Claimant, { key: string; amount: number; at: number }[]>();

  used(claim: Claim, now: number, apartFrom: Claimant): number {
    const isLive = (at: number) => at + claim.windowMs > now;
    const all = [...(this.totals.get(ledgerKey(claim)) ?? [])].flatMap(([at, total]) => (isLive(at) ? total : []));
    const own = this.heldBy(apartFrom, claim).flatMap(({ at, amount }) => (isLive(at) ? -amount : []));
    return sum([...all, ...own]);
  }

  add(claim: Claim, at: number, owner: Claimant): void {
    const hold = { key: ledgerKey(claim), amount: claim.amount, at };
    this.owned.set(owner, [...(this.owned.get(owner) ?? []), hold]);
    this.book(hold.key, at, hold.amount);
  }

  remove(owner: Claimant): void {
    for (const hold of this.owned.get(owner) ?? []) this.book(hold.key, hold.at, -hold.amount);
    this.owned.delete(owner);
  }

  private heldBy(owner: Claimant, claim: Claim) {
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
  private readonly answered = new WeakSet<Asked>();
  /** Earliest first. A ledger answers many claims in one millisecond, and what was used by then tells their order. */
  private readonly agenda: { at: number; used: number; act(): void }[] = [];

  /** Lets every claim up to this time have its turn, and its run play on to its next claim. */
  async runUntil(time: number): Promise<void> {
    while (this.agenda[0] && this.agenda[0].at <= time) {
      this.agenda.shift()?.act();
      await setImmediate();
    }
  }

  /** Notes what a claimant really kept, and until when if a person found that its call did not happen. */
  noteReal(real: Claimant, action: 'take' | 'spend', freedAt?: number): void {
    if (freedAt !== undefined) this.schedule({ at: freedAt, used: -1 }, () => this.free(real));
    for (const { claim, receipt } of real.asked.filter((each) => isPlayed(real, each))) {
      if (receipt.outcome === 'unanswered' || (receipt.outcome === 'refused' && action === 'take')) continue;
      this.schedule(receipt, () => this.real.add(claim, receipt.at, real));
    }
  }

  private free(owner: Claimant): void {
    this.real.remove(owner);
    this.simulated.remove(owner);
  }

  /** Answers a claim once all earlier claims, of every run, have been answered. Spending books it either way. */
  async take(claim: Claim, real: Claimant, now: number, action: 'take' | 'spend' = 'take'): Promise<Receipt> {
    const all = real.asked.filter(isFor(claim));
    const asked = all.find((each) => !this.answered.has(each)) ?? all.at(-1);
    if (asked) this.answered.add(asked);
    const { claim: made, receipt } = asked ?? {};
    if (receipt?.outcome === 'unanswered') return receipt;
    const { at } = receipt ?? { at: now };
    await new Promise<void>((resolve) => this.schedule(receipt ?? { at, used: 0 }, resolve));

    const outside = made && receipt ? [-this.real.used(made, at, real), receipt.used] : [];
    const used = Math.max(0, sum([this.simulated.used(claim, at, real), ...outside]));
    const fits = fitsIn(used, claim);
    const isKept = claim.needs === undefined && (!asked || isPlayed(real, asked));
    if (isKept && (fits || action === 'spend')) this.simulated.add(claim, at, real);
    return { outcome: fits ? 'granted' : 'refused', used, at };
  }

  release(real: Claimant): void {
    this.simulated.remove(real);
  }

  private schedule({ at, used }: { at: number; used: number }, act: () => void): void {
    const place = this.agenda.findLastIndex((other) => (other.at - at || other.used - used) <= 0) + 1;
    this.agenda.splice(place, 0, { at, used, act });
  }
}

import type { Claim, Receipt } from '../format/facts.js';
import { sum } from './amounts.js';

export interface Hold {
  /** The call's key. Null for many old holds merged into one. */
  id: string | null;
  amount: number;
  at: number;
  /** A tombstone: a request to take this hold that arrives late is refused. */
  released?: true;
}

/** One shared budget. This is stored, as the argument of the ledger workflow. */
export interface Ledger {
  rule: string;
  key: string;
  /** As the latest claim gave them. */
  max: number;
  windowMs: number;
  /** Oldest first. */
  holds: readonly Hold[];
}

export interface HoldRequest {
  action: 'take' | 'release';
  id: string;
  claim: Claim;
}

export type Granting = Exclude<Receipt, { outcome: 'unanswered' }>;

/** How many holds are kept one by one, and into how many slices of the window older ones are merged. */
const NAMED_HOLDS = 2000;
const SLICES = 200;

export const emptyLedger = ({ rule, key, max, windowMs }: Claim): Ledger => ({
  rule,
  key,
  max,
  windowMs,
  holds: [],
});

/** The name under which a budget is shared. */
export const ledgerKey = ({ rule, key }: Pick<Claim, 'rule' | 'key'>): string => JSON.stringify([rule, key]);

export const liveHolds = ({ holds, windowMs }: Ledger, now: number): Hold[] =>
  holds.filter((hold) => hold.at + windowMs > now);

export const usedOf = (ledger: Ledger, now: number): number => sum(liveHolds(ledger, now).map((hold) => hold.amount));

/** Takes a hold if it fits. Asking again under the same id takes nothing more. */
export function take(past: Ledger, id: string, claim: Claim, now: number): [Ledger, Granting] {
  const limits = { ...past, max: claim.max, windowMs: claim.windowMs };
  const ledger = { ...limits, holds: liveHolds(limits, now) };
  const earlier = ledger.holds.find((hold) => hold.id === id);
  const used = sum(ledger.holds.filter((hold) => hold !== earlier).map((hold) => hold.amount));
  if (earlier) return [ledger, { outcome: earlier.released ? 'refused' : 'granted', used, at: earlier.at }];
  if (sum([used, claim.amount]) > claim.max) return [ledger, { outcome: 'refused', used, at: now }];
  const holds = [...ledger.holds, { id, amount: claim.amount, at: now }];
  return [
    { ...ledger, holds },
    { outcome: 'granted', used, at: now },
  ];
}

export const release = (ledger: Ledger, id: string, now: number): Ledger => ({
  ...ledger,
  holds: [...ledger.holds.filter((hold) => hold.id !== id), { id, amount: 0, at: now, released: true }],
});

/** Applies requests in order. A release has no receipt. */
export function book(past: Ledger, requests: readonly HoldRequest[], now: number): [Ledger, (Granting | null)[]] {
  let ledger = past;
  const receipts = requests.map(({ action, id, claim }) => {
    const [next, receipt] = action === 'take' ? take(ledger, id, claim, now) : [release(ledger, id, now), null];
    ledger = next;
    return receipt;
  });
  return [ledger, receipts];
}

/**
 * Bounds a ledger's size. A merged hold expires with the newest of its slice and can no longer be
 * released, so merging can only ever count too much.
 */
export function compact(ledger: Ledger, now: number): Ledger {
  const holds = liveHolds(ledger, now);
  const slices = new Map<number, Hold>();
  for (const { amount, at } of holds.slice(0, -NAMED_HOLDS)) {
    const slice = Math.floor((at * SLICES) / ledger.windowMs);
    slices.set(slice, { id: null, amount: sum([slices.get(slice)?.amount ?? 0, amount]), at });
  }
  return { ...ledger, holds: [...slices.values(), ...holds.slice(-NAMED_HOLDS)] };
}

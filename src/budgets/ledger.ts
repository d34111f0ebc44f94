import type { Receipt, Terms } from '../format/facts.js';
import type { LockOwner } from '../format/protocol.js';
import { sum } from './amounts.js';

export interface Hold {
  /** The call's key. Null for many old holds merged into one. */
  id: string | null;
  amount: number;
  at: number;
  /** How long after `at` the call could still act. The hold's window begins only then. */
  actsWithinMs?: number | undefined;
  /** A tombstone: a request to take this hold that arrives late is refused. */
  released?: true;
  /** Set for what a request to a model may cost, until it is corrected. */
  estimate?: true;
  /** Set for a lock, which does not run out. A call that waits for it releases it once its owner is known to be gone. */
  owner?: LockOwner;
}

/** One shared budget. This is stored, as the argument of the ledger workflow. */
export interface Ledger {
  rule: string;
  key: string;
  /** As the latest request gave it, as is `windowMs`. */
  max: number;
  windowMs: number;
  /** The longest window that any request has given. Holds are kept for this long. */
  longestWindowMs?: number | undefined;
  /** Oldest first. */
  holds: readonly Hold[];
}

export interface HoldRequest {
  action: 'take' | 'release' | 'spend' | 'confirm' | 'keep';
  id: string;
  /** The terms of a budget or a lock, under their stored name. */
  claim: Terms;
  /** An earlier attempt at this `take` may still arrive, so a refusal has to refuse that one too. */
  retried?: boolean;
  /** The call may have used this hold already. It is taken afresh if it fits, and otherwise stays as it is. */
  renew?: boolean;
  /** Who takes or keeps a lock. */
  owner?: LockOwner | undefined;
  /** For `confirm`: the call is not over, and may act for this long yet. */
  withinMs?: number | undefined;
  /** The hold whose place a `spend` takes. */
  replaces?: string | undefined;
}

/** `blocker` is the hold that keeps a lock from a call. */
export type Granting = Exclude<Receipt, { outcome: 'unanswered' }> & { blocker?: Hold };

/** How many holds are kept one by one. Older ones are merged into slices of at most 1/100 of their age. */
const NAMED_HOLDS = 2000;
const SLICES = 100;

export const emptyLedger = ({ rule, key, max, windowMs }: Terms): Ledger => ({ rule, key, max, windowMs, holds: [] });

/** The name under which a budget is shared. */
export const ledgerKey = ({ rule, key }: Pick<Terms, 'rule' | 'key'>): string => JSON.stringify([rule, key]);

/** How long a ledger keeps a hold after its call could last have acted. */
export const keptFor = ({ windowMs, longestWindowMs = 0 }: Ledger): number => Math.max(windowMs, longestWindowMs);

const actedBy = ({ at, actsWithinMs = 0 }: Hold): number => at + actsWithinMs;

const within = (holds: readonly Hold[], windowMs: number, now: number): Hold[] =>
  holds.filter((hold) => hold.owner || actedBy(hold) + windowMs > now);

const totalOf = (holds: readonly Hold[]): number => sum(holds.map((hold) => hold.amount));

/** What counts against the window of the latest request. */
export const usedOf = ({ holds, windowMs }: Ledger, now: number): number => totalOf(within(holds, windowMs, now));

export const isLocked = ({ holds }: Ledger): boolean => holds.some((hold) => hold.owner);

/** When the last hold stops counting for any window. For a lock, that is the end of its lease. */
export const emptyAt = (ledger: Ledger): number =>
  ledger.holds.reduce((latest, hold) => Math.max(latest, actedBy(hold) + keptFor(ledger)), 0);

/** An estimate also needs something left for the part of it that is not certain. */
export const fitsIn = (used: number, { amount, needs, max }: Terms): boolean =>
  sum([used, needs ?? amount]) <= max && (needs === undefined || used < max);

/** Adds to a refusal the time at which enough of these holds will have run out. None does if the amount is too large. */
function withRetryAt(receipt: Granting, holds: readonly Hold[], terms: Terms, now: number): Granting {
  if (receipt.outcome === 'granted' || terms.waitMs || !fitsIn(0, terms)) return receipt;
  let staying = 0;
  for (const hold of within(holds, terms.windowMs, now).sort((a, b) => actedBy(b) - actedBy(a))) {
    staying = sum([staying, hold.amount]);
    if (!fitsIn(staying, terms)) return { ...receipt, retryAt: actedBy(hold) + terms.windowMs };
  }
  return receipt;
}

/** Brings a ledger up to date for a request, and answers it over its own window without booking it. */
function consider(past: Ledger, id: string, terms: Terms, now: number) {
  const { max, windowMs } = terms;
  const longestWindowMs = Math.max(keptFor(past), windowMs);
  const ledger: Ledger = { ...past, max, windowMs, longestWindowMs, holds: within(past.holds, longestWindowMs, now) };
  const counted = within(ledger.holds, windowMs, now);
  const earlier = counted.find((hold) => hold.id === id);
  const used = totalOf(counted.filter((hold) => hold !== earlier));
  const outcome = fitsIn(used, terms) ? 'granted' : 'refused';
  return { ledger, earlier, receipt: { outcome, used, at: earlier?.at ?? now } satisfies Granting };
}

const withHold = (ledger: Ledger, hold: Hold): Ledger => ({
  ...ledger,
  holds: [...ledger.holds.filter(({ id }) => id !== hold.id), hold],
});

const holdFor = (id: string, { amount, actsWithinMs, needs }: Terms, at: number): Hold => ({
  ...{ id, amount, at, actsWithinMs },
  ...(needs !== undefined && { estimate: true }),
});

/**
 * Takes a hold if it fits. Asking again under the same id takes nothing more, and gives the first grant's time. A call
 * whose decision was lost may come back for a larger amount, which then has to fit.
 */
export function take(past: Ledger, id: string, terms: Terms, now: number): [Ledger, Granting] {
  const { ledger, earlier, receipt } = consider(past, id, terms, now);
  if (earlier?.released) return [ledger, { ...receipt, outcome: 'refused' }];
  if (earlier && earlier.amount >= terms.amount) return [ledger, { ...receipt, outcome: 'granted' }];
  if (receipt.outcome === 'granted') return [withHold(ledger, holdFor(id, terms, now)), receipt];
  return [ledger, withRetryAt(receipt, ledger.holds, terms, now)];
}

/** As `take`, for a lock that stays until it is released. */
function takeLock(past: Ledger, id: string, terms: Terms, now: number, owner: LockOwner): [Ledger, Granting] {
  const [ledger, receipt] = take(past, id, terms, now);
  if (receipt.outcome === 'granted') return [withOwner(ledger, id, owner), receipt];
  return [ledger, { ...receipt, blocker: ledger.holds.find((hold) => hold.owner) }];
}

const withOwner = (ledger: Ledger, id: string, owner: LockOwner | undefined): Ledger => ({
  ...ledger,
  holds: ledger.holds.map((hold) => (hold.id === id && !hold.released ? { ...hold, owner } : hold)),
});

/**
 * Books an amount whether or not it fits, once for each id. An amount of 0 only reads. As in every receipt, `used`
 * leaves this amount out, and the outcome says whether the two together fit. Others' estimates have no say in that,
 * since a reply that has been paid for should not be dropped over tokens that may never be used.
 * `retryAt` is when as much again would fit, since the next request is likely to cost that.
 */
export function spend(past: Ledger, id: string, terms: Terms, now: number): [Ledger, Granting] {
  const { ledger, earlier } = consider(past, id, terms, now);
  const booked = earlier || terms.amount === 0 ? ledger : withHold(ledger, holdFor(id, terms, now));
  const holds = booked.holds.filter((hold) => !hold.estimate);
  const { receipt } = consider({ ...booked, holds }, id, terms, now);
  const again = terms.waitMs === undefined ? { ...terms, amount: Math.min(terms.amount, terms.max) } : terms;
  return [booked, withRetryAt(receipt, holds, again, now)];
}

export const release = (ledger: Ledger, id: string, now: number): Ledger =>
  withHold(ledger, { id, amount: 0, at: now, released: true });

/** Notes that a hold's call is over, so that its window begins now at the latest, or that it will be `withinMs`. */
function confirm(ledger: Ledger, id: string, now: number, withinMs?: number): Ledger {
  const endOf = (hold: Hold) => (withinMs ? Math.max(actedBy(hold), now + withinMs) : Math.min(actedBy(hold), now));
  const ended = (hold: Hold): Hold => ({ ...hold, actsWithinMs: endOf(hold) - hold.at });
  return { ...ledger, holds: ledger.holds.map((hold) => (hold.id === id ? ended(hold) : hold)) };
}

function renew(past: Ledger, id: string, terms: Terms, now: number): [Ledger, Granting] {
  const holds = past.holds.filter((hold) => hold.id !== id || hold.released);
  const [ledger, receipt] = take({ ...past, holds }, id, terms, now);
  return [receipt.outcome === 'granted' ? ledger : past, receipt];
}

/** Applies one request. Only `take` and `spend` have a receipt. */
export function apply(past: Ledger, request: HoldRequest, now: number): [Ledger, Granting | null] {
  const { action, id, claim: terms, retried, owner, replaces } = request;
  if (action === 'release') return [release(past, id, now), null];
  if (action === 'keep') return [withOwner(past, id, owner), null];
  if (action === 'confirm') return [confirm(past, id, now, request.withinMs), null];
  if (action === 'spend') return spend(replaces ? release(past, replaces, now) : past, id, terms, now);
  if (owner) return takeLock(past, id, terms, now, owner);
  if (request.renew) return renew(past, id, terms, now);
  const [ledger, receipt] = take(past, id, terms, now);
  return [retried && receipt.outcome === 'refused' ? release(ledger, id, now) : ledger, receipt];
}

/** Applies requests in order. */
export function book(past: Ledger, batch: readonly HoldRequest[], now: number, each = apply) {
  let ledger = past;
  const receipts = batch.map((request) => {
    const [next, receipt] = each(ledger, request, now);
    ledger = next;
    return receipt;
  });
  return { ledger, receipts };
}

/**
 * Bounds a ledger's size. A merged hold expires with the newest of its slice and can no longer be
 * released, so merging can only ever count too much. Holds that still await their outcome are the last to be merged,
 * since on a busy key thousands of others come and go during one slow call.
 */
export function compact(ledger: Ledger, now: number): Ledger {
  const holds = within(ledger.holds, keptFor(ledger), now);
  const slices = new Map<number, Hold>();
  const old = holds.slice(0, -NAMED_HOLDS);
  const awaiting = new Set(old.filter((hold) => hold.id && (hold.estimate || actedBy(hold) > now)).slice(-NAMED_HOLDS));
  const stays = (hold: Hold) => hold.owner || awaiting.has(hold);
  for (const hold of old.filter((hold) => !stays(hold))) {
    // Widths are powers of two, so that a slice lies whole inside the wider one that it is merged into later.
    const width = 2 ** Math.floor(Math.log2(Math.max(1000, (now - actedBy(hold)) / SLICES)));
    const end = Math.ceil(actedBy(hold) / width) * width;
    const { amount = 0, at = 0 } = slices.get(end) ?? {};
    slices.set(end, { id: null, amount: sum([amount, hold.amount]), at: Math.max(at, actedBy(hold)) });
  }
  return { ...ledger, holds: [...slices.values(), ...old.filter(stays), ...holds.slice(-NAMED_HOLDS)] };
}

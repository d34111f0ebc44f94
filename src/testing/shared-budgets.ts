// Shared budgets and locks in one process, by the ledger workflow's own arithmetic.

import type { Granting, HoldRequest, Ledger } from '../budgets/ledger.js';
import { apply, emptyLedger, ledgerKey } from '../budgets/ledger.js';
import type { LockTerms, Terms } from '../format/facts.js';
import type { LockOwner } from '../format/protocol.js';

/** The state of shared budgets and locks. Give one to several simulations, and they share it. */
export class SharedBudgets extends Map<string, Ledger> {}

const watchers = new WeakMap<SharedBudgets, (() => void)[]>();

const keyOf = (terms: Terms) => (terms.waitMs ? 'lock ' : '') + ledgerKey(terms);

export function askLedger(budgets: SharedBudgets, asked: HoldRequest, now: number): Granting | null {
  const [ledger, receipt] = apply(budgets.get(keyOf(asked.claim)) ?? emptyLedger(asked.claim), asked, now);
  budgets.set(keyOf(asked.claim), ledger);
  for (const wake of watchers.get(budgets)?.splice(0) ?? []) wake();
  return receipt;
}

export const lockOwnerIn = (budgets: SharedBudgets, lock: LockTerms): LockOwner | undefined =>
  budgets.get(keyOf(lock))?.holds.find(({ owner }) => owner)?.owner;

/** Resolves at the next request of any simulation that shares the budgets. */
export const nextChange = (budgets: SharedBudgets): Promise<void> =>
  new Promise((wake) => watchers.set(budgets, [...(watchers.get(budgets) ?? []), wake]));

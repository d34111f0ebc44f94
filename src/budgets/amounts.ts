import { UsageError } from '../basics/errors.js';

// In Temporal's sandbox, reading a global costs far more than an addition.
const { isInteger } = Number;
const { isArray } = Array;

/** Adds as decimals do, so that 0.1 + 0.2 is 0.3. */
export function sum(amounts: readonly number[]): number {
  if (!isArray(amounts)) throw new UsageError('addAmounts takes a list of numbers.');
  return amounts.reduce((total: number, amount: number) => {
    const next = total + amount;
    return isInteger(next) ? next : Number(next.toPrecision(15));
  }, 0);
}

export const leftOf = (max: number, used: number): number => Math.max(0, Number((max - used).toFixed(9)));

export const overBudget = (amount: number, used: number, max: number): string =>
  `${amount} is over the budget: ${used} of ${max} used, ${leftOf(max, used)} left`;

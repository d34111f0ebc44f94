import type { Guard, Tools, Usage } from '../api/hook.js';
import { veto } from '../api/verdicts.js';
import { sum } from '../budgets/amounts.js';
import { checkLimit } from './select.js';

export interface TokenBudgetOptions {
  name: string;
  max: number;
  /** Turns the run's usage into what `max` counts, such as dollars. Default: input plus output tokens. */
  cost?: (usage: Usage) => number;
}

/**
 * Ends the run at the first reply that takes it over `max`. That reply is paid for, but not acted on.
 *
 * @example tokenBudget({ name: 'ten_cents', max: 0.1, cost: (used) => used.input * 3e-6 + used.output * 15e-6 })
 */
export function tokenBudget<T extends Tools, Context>(options: TokenBudgetOptions): Guard<T, Context> {
  const { name, max, cost = (usage) => usage.input + usage.output } = options;
  checkLimit(name, 'max', max);
  return () => ({
    name,
    reply(_reply, run) {
      const spent = sum([cost(run.usage)]);
      if (spent <= max) return;
      return veto(`the model has cost ${spent}, over the budget of ${max}`, { onVeto: 'stop' });
    },
  });
}

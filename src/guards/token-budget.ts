import { addAmounts, type Duration, type Guard, reserve, type Tools, type Usage, veto } from '../api/index.js';
import { checkGuard, DURATION, FUNCTION, LIMIT, optional } from './options.js';
import { type Limit, limitOf, sharedWindow } from './select.js';

export interface TokenBudgetOptions<Context = unknown, Max = number> {
  name: string;
  max: Max;
  /** Turns tokens into what `max` counts, such as dollars. Default: input plus output tokens. */
  cost?: (usage: Usage) => number;
  /** Shares the budget between all runs that give the same key. Needs `window`. */
  per?: (context: Context) => string;
  /** The rolling period of a shared budget. */
  window?: Duration;
}

/**
 * Ends the exchange before a request whose input would take it over `max`, or at the first reply that does. That reply is
 * paid for, but not acted on. A shared budget also holds what each request under way may cost: its input, and 4,096
 * output tokens or the run's longest reply. The input is estimated as the provider's last count, plus a token for every
 * four characters since. An interrupted reply counts as its input and 200 tokens for each second, up to that hold.
 *
 * @example tokenBudget({ name: 'ten_cents', max: 0.1, cost: (used) => used.input * 3e-6 + used.output * 15e-6 })
 */
export function tokenBudget<T extends Tools, Context>(
  options: TokenBudgetOptions<Context, Limit<Context>>,
): Guard<T, Context> {
  checkGuard('tokenBudget', options, {
    max: LIMIT,
    cost: optional(FUNCTION),
    per: optional(FUNCTION),
    window: optional(DURATION),
  });
  const { name, per, cost = (usage) => usage.input + usage.output } = options;
  const maxOf = limitOf(name, options.max);
  const window = sharedWindow(name, per, options.window);
  if (per && window) {
    return () => ({
      name,
      meter(usage, context) {
        const amount = usage.input + usage.output > 0 ? cost(usage) : 0;
        return reserve({ key: per(context), amount, max: maxOf({ context }), window });
      },
    });
  }
  return () => ({
    name,
    holdsText: false,
    meter(_usage, context, ahead) {
      if (!ahead) return;
      const [spent, max] = [addAmounts([cost(ahead)]), maxOf({ context })];
      if (spent <= max) return;
      return veto(`with its next request the model would cost ${spent}, over the budget of ${max}`);
    },
    reply(_reply, run) {
      const [spent, max] = [addAmounts([cost(run.usage)]), maxOf(run)];
      if (spent <= max) return;
      return veto(`the model has cost ${spent}, over the budget of ${max}`, { onVeto: 'stop' });
    },
  });
}

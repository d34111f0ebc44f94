import {
  type Args,
  addAmounts,
  type Duration,
  type Guard,
  overBudget,
  reserve,
  type ToolName,
  type Tools,
  veto,
} from '../api/index.js';
import { checkGuard, DURATION, FUNCTION, LIMIT, NAMES, ON_VETO, optional } from './options.js';
import { type GuardOptions, type Limit, limitOf, type Selection, select, sharedWindow } from './select.js';

// Read once, since a global is slow to reach in Temporal's sandbox.
const larger = Math.max;

export interface BudgetOptions<T extends Tools, Context, Name extends ToolName<T>, Max = number> extends GuardOptions {
  tool: Selection<Name>;
  /** What one call costs. A negative, NaN or infinite amount is a veto. */
  amount: (args: Readonly<Args<T, Name>>) => number;
  max: Max;
  /** Shares the budget between all runs that give the same key. Needs `window`. */
  per?: (context: Context, args: Readonly<Args<T, Name>>) => string;
  /**
   * The rolling period of a shared budget. A hold may count up to 1% longer, or for an unknown call as long as that
   * call could have taken. Rules that share a budget may differ in this, and each call is checked over its own rule's.
   */
  window?: Duration;
}

/**
 * Caps a sum over calls: within one run, or with `per` and `window` across all runs.
 *
 * @example budget({ name: 'bottles', tool: 'place_order', amount: (args) => args.quantity, max: 12 })
 */
export function budget<T extends Tools, Context, const Name extends ToolName<T>>(
  options: BudgetOptions<T, Context, Name, Limit<Context>>,
): Guard<T, Context> {
  checkGuard('budget', options, {
    tool: NAMES,
    amount: FUNCTION,
    max: LIMIT,
    per: optional(FUNCTION),
    window: optional(DURATION),
    onVeto: ON_VETO,
  });
  const { name, tool, amount, per, window, onVeto } = options;
  const maxOf = limitOf(name, options.max);
  const windowMs = sharedWindow(name, per, window);

  return (tools) => {
    const counts = select(name, tools, tool);
    return {
      name,
      pre(call, run) {
        if (!counts(call)) return;
        const wanted = amount(call.args);
        const max = maxOf(run);
        if (!Number.isFinite(wanted) || wanted < 0)
          return veto(`${wanted} is not an amount that can be spent`, { onVeto });
        if (per && windowMs) {
          return reserve({ key: per(run.context, call.args), amount: wanted, max, window: windowMs, onVeto });
        }
        // A call from before this rule was deployed may have any amount. It must not add to what is left.
        const used = addAmounts(run.effects.filter(counts).map((effect) => larger(0, amount(effect.args))));
        return addAmounts([used, wanted]) <= max ? undefined : veto(overBudget(wanted, used, max), { onVeto });
      },
    };
  };
}

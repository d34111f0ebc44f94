import type { Args, Guard, ToolName, Tools } from '../api/hook.js';
import { reserve, veto } from '../api/verdicts.js';
import { type Duration, toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { isAmount, overBudget, sum } from '../budgets/amounts.js';
import { checkLimit, type GuardOptions, type Selection, select } from './select.js';

export interface BudgetOptions<T extends Tools, Context, Name extends ToolName<T>> extends GuardOptions {
  tool: Selection<Name>;
  /** What one call costs. */
  amount: (args: Readonly<Args<T, Name>>) => number;
  max: number;
  /** Shares the budget between all runs that give the same key. Needs `window`. */
  per?: (context: Context, args: Readonly<Args<T, Name>>) => string;
  /** The rolling period of a shared budget. */
  window?: Duration;
}

/**
 * Caps a sum over calls: within one run, or with `per` and `window` across all runs.
 *
 * @example budget({ name: 'bottles', tool: 'place_order', amount: (args) => args.quantity, max: 12 })
 */
export function budget<T extends Tools, Context, const Name extends ToolName<T>>(
  options: BudgetOptions<T, Context, Name>,
): Guard<T, Context> {
  const { name, tool, amount, max, per, window, onVeto } = options;
  checkLimit(name, 'max', max);
  if ((per === undefined) !== (window === undefined)) {
    throw new UsageError(`Budget "${name}" needs both \`per\` and \`window\` to be shared, or neither.`);
  }
  const windowMs = window === undefined ? undefined : toMs(window);

  return (tools) => {
    const counts = select(name, tools, tool);
    return {
      name,
      pre(call, run) {
        if (!counts(call)) return;
        const wanted = amount(call.args);
        if (!isAmount(wanted)) return veto(`${wanted} is not an amount that can be spent`, { onVeto });
        if (per && windowMs) {
          return reserve({ key: per(run.context, call.args), amount: wanted, max, window: windowMs, onVeto });
        }
        // A call from before this rule was deployed may have any amount. It must not add to what is left.
        const used = sum(run.effects.filter(counts).map((effect) => Math.max(0, amount(effect.args))));
        return sum([used, wanted]) <= max ? undefined : veto(overBudget(wanted, used, max), { onVeto });
      },
    };
  };
}

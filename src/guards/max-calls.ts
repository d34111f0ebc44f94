import { type Guard, type ToolName, type Tools, veto } from '../api/index.js';
import { checkGuard, LIMIT, NAMES, ON_VETO, optional } from './options.js';
import { type GuardOptions, type Limit, limitOf, type Selection, select } from './select.js';

export interface MaxCallsOptions<Name, Max = number> extends GuardOptions {
  /** Default: every tool, counted together. */
  tool?: Selection<Name>;
  max: Max;
}

/**
 * Caps how many calls may take effect in a run.
 *
 * @example maxCalls({ name: 'one_email', tool: 'send_email', max: 1 })
 */
export function maxCalls<T extends Tools, Context>(
  options: MaxCallsOptions<ToolName<T>, Limit<Context>>,
): Guard<T, Context> {
  checkGuard('maxCalls', options, { tool: optional(NAMES), max: LIMIT, onVeto: ON_VETO });
  const { name, tool, onVeto } = options;
  const maxOf = limitOf(name, options.max);
  return (tools) => {
    const counts = select(name, tools, tool);
    return {
      name,
      pre(call, run) {
        if (!counts(call)) return;
        const max = maxOf(run);
        if (run.effects.filter(counts).length + 1 <= max) return;
        return veto(`the limit of ${max} such calls in a run is reached`, { onVeto });
      },
    };
  };
}

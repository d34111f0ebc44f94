import type { Guard, ToolName, Tools } from '../api/hook.js';
import { veto } from '../api/verdicts.js';
import { checkLimit, type GuardOptions, type Selection, select } from './select.js';

export interface MaxCallsOptions<Name> extends GuardOptions {
  /** Default: every tool, counted together. */
  tool?: Selection<Name>;
  max: number;
}

/**
 * Caps how many calls may take effect in a run.
 *
 * @example maxCalls({ name: 'one_email', tool: 'send_email', max: 1 })
 */
export function maxCalls<T extends Tools, Context>(options: MaxCallsOptions<ToolName<T>>): Guard<T, Context> {
  const { name, tool, max, onVeto } = options;
  checkLimit(name, 'max', max);
  return (tools) => {
    const counts = select(name, tools, tool);
    return {
      name,
      pre(call, run) {
        if (!counts(call) || run.effects.filter(counts).length + 1 <= max) return;
        return veto(`the limit of ${max} such calls in a run is reached`, { onVeto });
      },
    };
  };
}

import { type Args, type Guard, type ToolName, type Tools, veto } from '../api/index.js';
import { checkGuard, FUNCTION, NAMES, ON_VETO, optional } from './options.js';
import { type GuardOptions, isValue, type Selection, select } from './select.js';

export interface OnlyAfterOptions<T extends Tools, Name extends ToolName<T>, First extends ToolName<T>>
  extends GuardOptions {
  tool: Selection<Name>;
  /** The tool that must have succeeded, with its result not withheld. */
  after: First;
  /** What both calls must be about. Default: any earlier success will do. */
  key?: (args: Readonly<Args<T, Name | First>>) => string | number;
}

/**
 * Allows one tool only after another succeeded for the same key.
 *
 * @example onlyAfter({ name: 'look_first', tool: 'refund', after: 'look_up', key: (args) => args.orderId })
 */
export function onlyAfter<T extends Tools, Context, const Name extends ToolName<T>, const First extends ToolName<T>>(
  options: OnlyAfterOptions<T, Name, First>,
): Guard<T, Context> {
  checkGuard('onlyAfter', options, { tool: NAMES, after: NAMES, key: optional(FUNCTION), onVeto: ON_VETO });
  const { name, tool, after, key, onVeto } = options;
  return (tools) => {
    const guarded = select(name, tools, tool);
    const prerequisite = select(name, tools, after);
    return {
      name,
      pre(call, run) {
        if (!guarded(call)) return;
        const wanted = key?.(call.args);
        // Two keys that are missing would be equal, and so any earlier call would do.
        if (key && !isValue(wanted)) return veto(`its arguments do not say what ${after} must succeed for`, { onVeto });
        const met = run.effects
          .filter(prerequisite)
          .some((earlier) => earlier.status === 'done' && !earlier.withheld && key?.(earlier.args) === wanted);
        return met ? undefined : veto(`${after} must succeed first${key ? ` for ${wanted}` : ''}`, { onVeto });
      },
    };
  };
}

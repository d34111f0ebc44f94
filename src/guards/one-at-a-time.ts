import { type Args, type Duration, type Guard, lock, type ToolName, type Tools, toMs } from '../api/index.js';
import { checkGuard, DURATION, FUNCTION, NAMES, ON_VETO, optional } from './options.js';
import { type GuardOptions, type Selection, select } from './select.js';

export interface OneAtATimeOptions<T extends Tools, Context, Name extends ToolName<T>> extends GuardOptions {
  tool: Selection<Name>;
  /** What the calls must not touch together, such as an order's id. */
  key: (args: Readonly<Args<T, Name>>, context: Context) => string;
  /** Not getting a turn within this time is a veto. Default: 5 minutes. */
  timeout?: Duration;
}

/**
 * Makes calls with one key take turns across all runs, from their last look-up to the end of their write.
 * So what a rule has read stays true until the call has acted on it.
 *
 * @example oneAtATime({ name: 'one_refund_per_order', tool: 'refund', key: (args) => args.orderId })
 */
export function oneAtATime<T extends Tools, Context, const Name extends ToolName<T>>(
  options: OneAtATimeOptions<T, Context, Name>,
): Guard<T, Context> {
  checkGuard('oneAtATime', options, { tool: NAMES, key: FUNCTION, timeout: optional(DURATION), onVeto: ON_VETO });
  const { name, tool, key, onVeto } = options;
  const timeout = options.timeout === undefined ? undefined : toMs(options.timeout);
  return (tools) => {
    const guarded = select(name, tools, tool);
    return {
      name,
      pre: (call, run) => (guarded(call) ? lock({ key: key(call.args, run.context), timeout, onVeto }) : undefined),
    };
  };
}

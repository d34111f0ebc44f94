import { type Args, ask, type Duration, type Guard, type Run, type ToolName, type Tools } from '../api/index.js';
import { COUNT, checkGuard, DURATION, FUNCTION, NAMES, ON_VETO, optional, TEXT } from './options.js';
import { type GuardOptions, type Selection, select } from './select.js';

export interface ApprovalOptions<T extends Tools, Context, Name extends ToolName<T>> extends GuardOptions {
  tool: Selection<Name>;
  /** Only `false` lets a call through without approval. Default: every call needs it. */
  when?: (args: Readonly<Args<T, Name>>, run: Run<T, Context>) => boolean;
  /** What the approver reads beside the call. */
  reason?: string;
  /** No answer within this time is a veto. Default: 24 hours. */
  timeout?: Duration;
  /** A role, a list of which any will do, or `'user'` for the run's own. Default: anybody but the run's user. */
  from?: string | readonly string[];
  /** How many different people must approve. Default: 1. */
  count?: number;
}

/**
 * Holds a call until a person approves it.
 *
 * @example approval({ name: 'large_refunds', tool: 'refund', when: (args) => args.cents > 10_000, timeout: '24h' })
 */
export function approval<T extends Tools, Context, const Name extends ToolName<T>>(
  options: ApprovalOptions<T, Context, Name>,
): Guard<T, Context> {
  checkGuard('approval', options, {
    tool: NAMES,
    when: optional(FUNCTION),
    reason: optional(TEXT),
    timeout: optional(DURATION),
    from: optional(NAMES),
    count: optional(COUNT),
    onVeto: ON_VETO,
  });
  const { name, tool, when = () => true, reason = `the rule ${name} applies to this call`, ...terms } = options;
  const request = ask(reason, terms);
  return (tools) => {
    const guarded = select(name, tools, tool);
    return {
      name,
      pre(call, run) {
        if (!guarded(call) || when(call.args, run) === false) return;
        return request;
      },
    };
  };
}

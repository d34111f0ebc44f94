import type { Call, Hook, Tool } from '../../api/hook.js';
import { fault, type HookOutcome } from '../../api/run-hook.js';
import { type Validated, validate } from '../../api/schema.js';
import { replace } from '../../api/verdicts.js';
import { changedFields } from '../../basics/fields.js';
import { deepFreeze, type Json } from '../../basics/json.js';
import { LIMITS, oversized } from '../../format/limits.js';
import type { CallIn } from '../calls/call.js';
import type { Chain } from './chain.js';
import { settle, USE_ONCE } from './settle.js';
import { keepingStamps } from './stamps.js';

/** Runs the `pre` hooks until none of them would replace the arguments. */
export function settleArgs(
  chain: Chain,
  { tool: name, trial: { askedAt } }: CallIn<'judging'>,
  tool: Tool,
  proposal: Json,
) {
  // Freezing is slow, so hooks that are shown the same arguments share one call.
  let shown: Call | undefined;
  function callWith(args: Json): Call {
    if (shown?.args !== args) shown = deepFreeze({ tool: name, args }) as Call;
    return shown;
  }

  function judge(hook: Hook, args: Json): HookOutcome {
    const at = (now: number, args: Json) => chain.run(hook, (view) => hook.pre?.(callWith(args), view), now);
    return askedAt === undefined ? at(chain.now, args) : keepingStamps(at, args, askedAt, chain.now);
  }

  function check(replacement: Json): Validated {
    const tooLarge = oversized('the value', replacement, LIMITS.argsBytes);
    const read = tooLarge ? { ok: false as const, problem: tooLarge } : validate(tool.input, replacement);
    return read.ok ? read : { ok: false, problem: `gave arguments that are not valid: ${read.problem}` };
  }

  /** A hook may correct one field after another. One that changes its own correction is no clamp, and may be a slip. */
  function pursue(hook: Hook, given: Json, first: Json): HookOutcome {
    const corrected = new Set<string>();
    for (let [args, wish, pass] = [given, first, 0]; pass < LIMITS.passes; pass++) {
      const read = check(wish);
      if (!read.ok) return replace(wish);
      const changed = changedFields(args, read.value);
      const again = changed.find((field) => corrected.has(field));
      if (again !== undefined) return fault(`changed \`${again}\` a second time. ${USE_ONCE}`);
      const next = changed.length > 0 ? judge(hook, read.value) : undefined;
      if (next?.verdict !== 'replace' || next.once) return replace(wish);
      for (const field of changed) corrected.add(field);
      [args, wish] = [read.value, next.value];
    }
    return fault(`never stopped changing the arguments. ${USE_ONCE}`);
  }

  return settle(chain, proposal, { judge, check, pursue });
}

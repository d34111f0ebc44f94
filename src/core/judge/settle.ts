import type { Hook } from '../../api/hook.js';
import { fault, type HookOutcome } from '../../api/run-hook.js';
import type { Validated } from '../../api/schema.js';
import { changedFields } from '../../basics/fields.js';
import { type Json, same } from '../../basics/json.js';
import { LIMITS } from '../../format/limits.js';
import type { Chain } from './chain.js';

/** Something that hooks judge and may replace. */
interface Subject {
  judge(hook: Hook, value: Json): HookOutcome;
  /** Checks a replacement. A problem completes the sentence "The hook ...". */
  check(replacement: Json): Validated;
  /** What comes of giving a hook its own `replacement` of `value` until it asks for no other. */
  pursue(hook: Hook, value: Json, replacement: Json): HookOutcome;
}

export const USE_ONCE = 'If a change is meant to apply once, return replace(value, { once: true })';

/**
 * Runs the hooks until each has passed the same value, or the chain stops. After a replacement they all judge again.
 * Returns the value, and what each hook said of it.
 */
export function settle(chain: Chain, first: Json, subject: Subject) {
  const { hooks } = chain;
  const outcomes = new Map<string, HookOutcome>();
  /** The fields that each hook has changed with `once`. */
  const spent = new Map<Hook, string[]>();
  let [value, replacements] = [first, 0];
  let author: Hook | undefined;

  while (!chain.stopped) {
    // The hooks judge in order, and no two have the same name.
    const hook = hooks[outcomes.size];
    if (!hook) break;
    let outcome = subject.judge(hook, value);
    if (outcome.verdict === 'replace' && !outcome.once) outcome = subject.pursue(hook, value, outcome.value);
    outcomes.set(hook.name, outcome);
    if (outcome.verdict !== 'replace') {
      if (hook !== author || outcome.verdict !== 'allow') chain.add(hook.name, outcome);
      continue;
    }

    const replaced = subject.check(outcome.value);
    const changed = changedFields(value, replaced.ok ? replaced.value : outcome.value);
    if (outcome.once && changed.some((field) => spent.get(hook)?.includes(field))) continue;
    if (hook === author && changed.length === 0) continue;
    chain.add(hook.name, outcome);
    if (!replaced.ok) chain.add(hook.name, fault(replaced.problem));
    if (!replaced.ok || same(replaced.value, value)) continue;
    if (outcome.once) spent.set(hook, [...(spent.get(hook) ?? []), ...changed]);
    [value, author] = [replaced.value, hook];
    outcomes.clear();
    if (++replacements > LIMITS.replacements) {
      chain.add(hook.name, fault(`still changed the value after ${LIMITS.replacements} replacements. ${USE_ONCE}`));
    }
  }
  return { value, outcomes };
}

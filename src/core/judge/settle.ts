import type { Hook, Run } from '../../api/hook.js';
import { fault, type HookOutcome } from '../../api/run-hook.js';
import type { Validated } from '../../api/schema.js';
import { type Json, same } from '../../basics/json.js';
import { LIMITS, oversized } from '../../format/limits.js';
import type { Chain } from './chain.js';

/** Something that hooks judge and may replace. */
interface Subject {
  judge(hook: Hook, value: Json): HookOutcome;
  /** Checks a replacement. A problem completes the sentence "The hook ...". */
  check(replacement: Json): Validated;
  /** Whether a hook that made `own` earlier has had its say, though it now has another `wish` for `value`. */
  hasHadItsSay(hook: Hook, own: Json, value: Json, wish: Json): boolean;
}

/**
 * Runs the hooks until each has passed the same value, or the chain stops. After a replacement they all
 * judge again. Its author may then veto it or ask about it, but not replace it, so "halve it" halves once.
 * Returns the value, and what each hook said of it.
 */
export function settle(chain: Chain, first: Json, subject: Subject) {
  const { hooks } = chain;
  const outcomes = new Map<string, HookOutcome>();
  const made = new Map<Hook, Json>();
  let value = first;
  let replacements = 0;

  while (!chain.stopped) {
    const hook = hooks.find(({ name }) => !outcomes.has(name));
    if (!hook) break;
    const outcome = subject.judge(hook, value);
    outcomes.set(hook.name, outcome);
    const own = made.get(hook);
    if (own === value && (outcome.verdict === 'replace' || outcome.verdict === 'allow')) continue;
    if (own !== undefined && outcome.verdict === 'replace' && subject.hasHadItsSay(hook, own, value, outcome.value))
      continue;
    chain.add(hook.name, outcome);
    if (outcome.verdict !== 'replace') continue;

    const replaced = subject.check(outcome.value);
    if (!replaced.ok) chain.add(hook.name, fault(replaced.problem));
    if (!replaced.ok || same(replaced.value, value)) continue;
    value = replaced.value;
    made.set(hook, value);
    outcomes.clear();
    if (++replacements > LIMITS.replacements) {
      chain.add(hook.name, fault(`still changed the value after ${LIMITS.replacements} replacements`));
    }
  }
  return { value, outcomes };
}

/**
 * Settles the text of a message or a reply, and returns it if it was replaced. A hook that would change any
 * text, as one that adds a signature does, changes it once. One that masks does so as often as needed.
 */
export function settleText(
  chain: Chain,
  text: string,
  judge: (hook: Hook, text: string, run: Run) => unknown,
): { text?: string } {
  const run = (hook: Hook, value: Json) => chain.run(hook, (view) => judge(hook, String(value), view));
  const { value } = settle(chain, text, {
    judge: run,
    check(replacement) {
      const problem = oversized('its replacement', replacement, LIMITS.responseBytes);
      return problem ? { ok: false, problem: `cannot be followed: ${problem}` } : { ok: true, value: replacement };
    },
    hasHadItsSay(hook, own) {
      const again = run(hook, own);
      return again.verdict === 'replace' && again.value !== own;
    },
  });
  return value === text ? {} : { text: String(value) };
}

import type { Hook, Run } from '../../api/hook.js';
import type { HookOutcome } from '../../api/run-hook.js';
import { replace } from '../../api/verdicts.js';
import type { Json } from '../../basics/json.js';
import { LIMITS, oversized } from '../../format/limits.js';
import type { Chain } from './chain.js';
import { settle } from './settle.js';

/** How much text one hook may go over, so that one which never settles cannot stall its workflow task. */
const CHARACTERS = 20_000_000;
/** A hook that has a model rewrite the text pays for every pass. */
const PASSES_WITH_LOOKUPS = 3;

/** Settles the text of a message or a reply, and returns it if it was replaced. */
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
    pursue: (hook, given, first) => pursueText(chain, String(given), String(first), (each) => run(hook, each)),
  });
  return value === text ? {} : { text: String(value) };
}

/**
 * Gives a hook its own text until it leaves that alone, so that one which masks a match at a time masks them all.
 * A hook that would go on for ever, as one that adds a signature does, gets one replacement, which says `once`.
 */
export function pursueText(chain: Chain, given: string, first: string, judge: (text: string) => HookOutcome) {
  let [before, text, room, asked] = [given, first, CHARACTERS, 0];
  for (let pass = 0; pass < LIMITS.passes && room > 0 && asked < PASSES_WITH_LOOKUPS; pass++) {
    if (text === before) return replace(text);
    const known = chain.findingsRead;
    const next = judge(text);
    if (next.verdict !== 'replace' || typeof next.value !== 'string' || next.value === text) return replace(text);
    if (next.once || addsAgain(text, next.value)) return replace(text, { once: !next.once });
    if (chain.findingsRead > known) asked++;
    [before, text, room] = [text, next.value, room - text.length];
  }
  return replace(first, { once: true });
}

/** Whether `next` only puts around `text` what `text` already begins and ends with. */
function addsAgain(text: string, next: string): boolean {
  return [next.indexOf(text), next.lastIndexOf(text)].some(
    (at) => at >= 0 && text.startsWith(next.slice(0, at)) && text.endsWith(next.slice(at + text.length)),
  );
}

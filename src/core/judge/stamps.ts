// A hook that writes the time into a call must arrive at the arguments that the approver saw, or the person would be
// asked again for ever. Everything else that it does, such as a limit that falls at night, goes by the present clock.

import type { HookOutcome } from '../../api/run-hook.js';
import { changedPaths, copyFields, type Path, valueAt } from '../../basics/fields.js';
import { type Json, same } from '../../basics/json.js';

const MINUTE = 60_000;

type Judge = (now: number, args: Json) => HookOutcome;

/** A hook's outcome at `now`, with each time stamp in it as the hook wrote it at `shownAt`. */
export function keepingStamps(judge: Judge, args: Json, shownAt: number, now: number): HookOutcome {
  const outcome = judge(now, args);
  if (outcome.verdict !== 'replace') return outcome;
  const madeAt = (time: number, from: Json) => {
    const made = judge(time, from);
    return made.verdict === 'replace' ? made.value : from;
  };
  const shown = madeAt(shownAt, args);
  const differs = (path: Path, a: Json, b: Json) => !same(valueAt(a, path), valueAt(b, path));

  // A stamp moves with every minute, and owes nothing to the value that was there. A limit lets a lower value pass.
  function isStamp(path: Path, present: Json): boolean {
    const [next, afterNext] = [madeAt(now + MINUTE, args), madeAt(now + 2 * MINUTE, args)];
    if (!differs(path, present, next) || !differs(path, next, afterNext)) return false;
    if (valueAt(args, path) === undefined) return true;
    return differs(path, present, madeAt(shownAt, present)) && differs(path, shown, madeAt(now, shown));
  }
  const stamps = changedPaths(shown, outcome.value).filter((path) => isStamp(path, outcome.value));
  if (stamps.length === 0) return outcome;

  // A hook that only stamps here may have a further verdict on arguments that carry the present time.
  const onlyStamps = !outcome.once && same(copyFields(outcome.value, shown, stamps), args);
  const last = onlyStamps ? judge(now, outcome.value) : outcome;
  return last.verdict === 'replace' ? { ...last, value: copyFields(last.value, shown, stamps) } : last;
}

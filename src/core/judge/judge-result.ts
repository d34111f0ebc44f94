import type { FinishedCall } from '../../api/hook.js';
import type { HookOutcome } from '../../api/run-hook.js';
import { replace } from '../../api/verdicts.js';
import { changedFields, changedPaths, valueAt } from '../../basics/fields.js';
import type { Json } from '../../basics/json.js';
import { asText, deepFreeze } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { fitResult, LIMITS } from '../../format/limits.js';
import type { CallIn } from '../calls/call.js';
import * as notices from '../notices.js';
import { Chain, type JudgeInput } from './chain.js';
import { argsView } from './run-view.js';
import { pursueText } from './settle-text.js';

/** Runs the `post` hooks over a dispatched call, each on the result as the one before left it. */
export function judgeResult(input: JudgeInput, call: CallIn<'returned' | 'reported'>): Fact[] {
  const { tool } = call;
  const { status, result: given } = call.phase === 'returned' ? call : ({ status: 'unknown', result: null } as const);
  const chain = new Chain(input, 'post', call.position);
  let result = given;

  for (const hook of chain.hooks) {
    const judge = (result: Json) => {
      const subject = deepFreeze({ tool, args: argsView(input.agent, call), status, result }) as FinishedCall;
      return chain.run(hook, (run) => hook.post?.(subject, run));
    };
    const first = judge(result);
    const outcome =
      first.verdict === 'replace' && !first.once ? pursueResult(chain, result, first.value, judge) : first;
    chain.add(hook.name, outcome);
    if (chain.stopped) break;
    if (outcome.verdict === 'replace') result = fitResult(outcome.value);
  }
  const wanted = chain.wanted();
  if (wanted) return wanted;

  const settled = { type: 'settled', call: call.position, hooks: chain.records } as const;
  if (chain.block) {
    const answer = notices.withheld(tool, status, chain.reason);
    return [{ ...settled, withheld: true, answer }, ...chain.consequence()];
  }
  return [
    {
      ...settled,
      ...(result !== given && { replaced: { result } }),
      ...(status === 'failed' && { answer: notices.failed(tool, asText(result)) }),
      ...(status === 'unknown' && { answer: notices.unknown(tool) }),
    },
  ];
}

/**
 * Gives a hook its own replacement again, so that one which masks a part at a time masks them all. That stops where
 * the hook gives the result another shape, or goes back to a field, since such a hook means to apply once.
 */
function pursueResult(chain: Chain, given: Json, first: Json, judge: (result: Json) => HookOutcome): HookOutcome {
  if (typeof given === 'string' && typeof first === 'string') return pursueText(chain, given, first, judge);
  const changed = new Set(changedFields(given, first));
  const isEdit = (from: Json, to: Json) =>
    changedPaths(from, to).every((path) => path.length > 0 && valueAt(from, path) !== undefined);
  let result = first;
  for (let pass = 0; pass < LIMITS.passes && isEdit(given, result); pass++) {
    const next = judge(result);
    if (next.verdict !== 'replace' || !isEdit(result, next.value)) break;
    const fields = changedFields(result, next.value);
    if (fields.length === 0 || fields.some((field) => changed.has(field))) break;
    for (const field of fields) changed.add(field);
    result = next.value;
  }
  return replace(result);
}

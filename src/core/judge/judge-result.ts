import type { FinishedCall } from '../../api/hook.js';
import { asText, deepFreeze } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { fitResult } from '../../format/limits.js';
import * as notices from '../notices.js';
import type { CallRecord } from '../record/record.js';
import { Chain, type JudgeInput } from './chain.js';
import { argsView } from './run-view.js';

type Finished = CallRecord & Pick<FinishedCall, 'status'>;

export const isFinished = (call: CallRecord): call is Finished => ['done', 'failed', 'unknown'].includes(call.status);

/** Runs the `post` hooks over a dispatched call, each on the result as the one before left it. */
export function judgeResult(input: JudgeInput, call: Finished): Fact[] {
  const { tool, status } = call;
  const chain = new Chain(input, 'post', call.position);
  let { result } = call;

  for (const hook of chain.hooks) {
    const subject = deepFreeze({ tool, args: argsView(input.agent, call), status, result }) as FinishedCall;
    const outcome = chain.run(hook, (run) => hook.post?.(subject, run));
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
      ...(result !== call.result && { replaced: { result } }),
      ...(status === 'failed' && { answer: notices.failed(tool, asText(result)) }),
      ...(status === 'unknown' && { answer: notices.unknown(tool) }),
    },
  ];
}

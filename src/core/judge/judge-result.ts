import type { FinishedCall } from '../../api/hook.js';
import { asText, deepFreeze } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { fitResult } from '../../format/limits.js';
import * as answers from '../notices.js';
import type { CallRecord } from '../record/record.js';
import { type Bench, Chain } from './chain.js';
import { runView } from './run-view.js';

/** Runs the `post` hooks over a dispatched call, and decides what the model reads. */
export function judgeResult(bench: Bench, call: CallRecord): Fact[] {
  const { tool, args, status } = call;
  const run = runView(bench.record, bench.now);
  const chain = new Chain(bench, 'post');
  let { result } = call;

  for (const hook of chain.hooks) {
    const subject = deepFreeze({ tool, args, status, result }) as FinishedCall;
    const opinion = chain.consult(hook, () => hook.post?.(subject, run));
    if (chain.block) break;
    if (opinion.verdict === 'replace') result = fitResult(opinion.value);
  }

  const settled = { type: 'settled', call: call.position, hooks: chain.records } as const;
  if (chain.block) {
    return [{ ...settled, withheld: true, answer: answers.withheld(tool, chain.reason) }, ...chain.consequence];
  }
  return [
    {
      ...settled,
      ...(result !== call.result && { replaced: { result } }),
      ...(status === 'failed' && { answer: answers.failed(tool, asText(result)) }),
      ...(status === 'unknown' && { answer: answers.unknown(tool) }),
    },
  ];
}

import { fault } from '../../api/run-hook.js';
import { deepFreeze } from '../../basics/json.js';
import { closing, type Fact } from '../../format/facts.js';
import { LIMITS, oversized } from '../../format/limits.js';
import type { Completion } from '../../format/messages.js';
import * as answers from '../notices.js';
import { latestCalls } from '../record/record.js';
import { type Bench, Chain } from './chain.js';
import { runView } from './run-view.js';

/** Runs the `reply` hooks, before any of the reply's calls is judged. */
export function judgeReply(bench: Bench, { message, unusable }: Completion): Fact[] {
  if (unusable) return [{ type: 'reviewed', hooks: [], accepted: false }, closing(unusable)];

  const calls = latestCalls(bench.record);
  const run = runView(bench.record, bench.now);
  const chain = new Chain(bench, 'reply');
  let text: string | undefined;

  for (const hook of chain.hooks) {
    const subject = deepFreeze({
      text: text ?? message.content ?? '',
      calls: calls.map(({ tool, args }) => ({ tool, args })),
    });
    const opinion = chain.consult(hook, () => hook.reply?.(subject, run));
    if (opinion.verdict === 'replace' && typeof opinion.value === 'string') {
      const problem = oversized('its replacement', opinion.value, LIMITS.responseBytes);
      if (problem) chain.add(hook.name, fault(`cannot be followed: ${problem}`));
      else text = opinion.value;
    }
    if (chain.block) break;
  }

  const reviewed = { type: 'reviewed', hooks: chain.records, ...(text !== undefined && { text }) } as const;
  if (!chain.block) return [{ ...reviewed, accepted: true }];

  const { consequence, reason } = chain;
  const mustBeTold = calls.length === 0 && consequence.length === 0;
  return [
    { ...reviewed, accepted: false, ...(mustBeTold && { objection: answers.objection(reason) }) },
    ...calls.map(({ position, tool }): Fact => {
      const answer = answers.blocked(tool, reason);
      return { type: 'refused', call: position, hooks: [], status: 'vetoed', answer };
    }),
    ...consequence,
  ];
}

import type { Agent } from '../../api/define-agent.js';
import { deepFreeze } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import type { Inbound } from '../record/record.js';
import { closing, endedScope, exchangeScope } from '../scopes/scope.js';
import { Chain, type JudgeInput } from './chain.js';
import { settleText } from './settle-text.js';

/** Keeps a user's message out of the transcript if there are hooks to pass it first. */
export const markForScreening = (agent: Agent, fact: Fact): Fact =>
  fact.type === 'said' && agent.hooks.some((hook) => hook.prompt) ? { unscreened: true, ...fact } : fact;

/**
 * Runs the `prompt` hooks. A veto ends the exchange, since the model has nothing to answer, and only a
 * verdict's own `stop` closes a conversation. A message from before the conversation is dropped, and that is all.
 */
export function judgePrompt(input: JudgeInput, { text, attachments = [], recalled }: Inbound): Fact[] {
  const about = { type: 'screened', ...(recalled && { recalled }) } as const;
  const ended = endedScope(input.record);
  if (ended === 'run' || (ended && !recalled)) return [{ ...about, hooks: [], accepted: false }];
  const chain = new Chain(input, 'prompt');
  const replaced = settleText(chain, text, (hook, text, run) => hook.prompt?.(deepFreeze({ text, attachments }), run));
  const wanted = chain.wanted();
  if (wanted) return wanted;

  const { block } = chain;
  const screened: Fact = { hooks: chain.records, ...about, accepted: !block, ...replaced };
  if (!block || (recalled && block.verdict !== 'fault')) return [screened];
  if (block.verdict === 'fault' || (block.verdict === 'veto' && block.onVeto === 'stop')) {
    return [screened, ...chain.consequence()];
  }
  return [screened, closing(exchangeScope(input.record), { ended: 'vetoed', reason: chain.reason })];
}

// The vetoes that are of no call.
import type { Fact, HookRecord } from '../format/facts.js';
import type { StopTrace } from './types.js';

/** A budget for one run also stops it from a `reply` hook, and history tells that veto apart only by its words. */
const OVER_TOKEN_BUDGET = /^the model has cost \S+, over the budget of \S+$/;

export const vetoesIn = (hooks: readonly HookRecord[]): StopTrace['vetoes'] =>
  hooks.flatMap(({ by, veto }) => (veto === null ? [] : [{ rule: by, reason: veto }]));

/** A typed answer comes as a call, but `reply` hooks judge it. */
export const isOfText = ({ when }: HookRecord): boolean => when === 'prompt' || when === 'reply';

export function stopsIn(fact: Fact, at: string): StopTrace[] {
  const vetoes = 'hooks' in fact ? vetoesIn(fact.hooks.filter(isOfText)) : [];
  if (vetoes.length === 0) return [];
  if (fact.type === 'screened') return [{ at, kind: 'message', vetoes }];
  const isSpent = fact.type === 'metered' || vetoes.some(({ reason }) => OVER_TOKEN_BUDGET.test(reason));
  return [{ at, kind: isSpent ? 'tokens' : 'reply', vetoes }];
}

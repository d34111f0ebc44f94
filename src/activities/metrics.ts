// Counted in activities, which do not run on replay. Temporal adds the namespace and task queue as tags.

import { activityInfo, metricMeter } from '@temporalio/activity';
import { type Entry, type HookRecord, hooksIn } from '../format/facts.js';
import type { Usage } from '../format/terms.js';

function count(name: string, amount: number, tags: Record<string, string>): void {
  metricMeter.createCounter(`loop_veto_${name}`).add(amount, { agent: activityInfo().workflowType ?? '', ...tags });
}

/** A broken hook blocks its call, so it is counted with the vetoes. */
const verdictOf = ({ verdict }: HookRecord): string => (verdict === 'fault' ? 'veto' : verdict);

export function countDecisions(entry: Entry): void {
  for (const hook of hooksIn(entry)) count('verdicts', 1, { hook: hook.by, when: hook.when, verdict: verdictOf(hook) });
  if (entry.next.step === 'end') count('endings', 1, { ended: entry.next.ending.ended });
}

export function countTokens(usage: Usage): void {
  for (const [kind, tokens] of Object.entries(usage)) if (tokens > 0) count('tokens', tokens, { kind });
}

export const countUnknown = (tool: string): void => count('unknown_writes', 1, { tool });

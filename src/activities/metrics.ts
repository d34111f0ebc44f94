// Counted in activities, which do not run on replay. Temporal adds the namespace and task queue as tags.
import { activityInfo, metricMeter } from '@temporalio/activity';
import type { Usage } from '../api/hook.js';
import { hooksIn } from '../core/record/record.js';
import type { Entry, HookRecord } from '../format/facts.js';

function count(name: string, amount: number, tags: Record<string, string>): void {
  metricMeter.createCounter(`loop_veto_${name}`).add(amount, { agent: activityInfo().workflowType ?? '', ...tags });
}

function verdictOf({ veto, replacement, note }: HookRecord): string {
  if (veto !== null) return 'veto';
  if (replacement !== null) return 'replace';
  return note === null ? 'allow' : 'note';
}

export function countDecisions(entry: Entry): void {
  for (const hook of hooksIn(entry)) count('verdicts', 1, { hook: hook.by, when: hook.when, verdict: verdictOf(hook) });
  if (entry.next.step === 'end') count('endings', 1, { ended: entry.next.ending.ended });
}

export function countTokens(usage: Usage): void {
  for (const [kind, tokens] of Object.entries(usage)) if (tokens > 0) count('tokens', tokens, { kind });
}

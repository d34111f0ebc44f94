import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { type CheckOptions, defineCheck } from './options.js';
import type { CheckReport } from './report.js';

/**
 * Searches for a way to break an invariant, by playing the worst model, approvers, clock and network against the
 * agent's rules. It needs no server and no model. Throws a `UsageError` if no write ran, since that shows nothing.
 */
export async function check<T extends Tools, Schema extends z.ZodType, World>(
  agent: Agent<T, Schema>,
  options: CheckOptions<T, Schema, World>,
): Promise<CheckReport> {
  const defined = defineCheck(agent, options);
  // The search needs an optional dependency, so it loads on first use.
  const { search } = await import('./search.js').catch((error: unknown) => {
    throw new UsageError(`check needs fast-check: npm install --save-dev fast-check (${messageOf(error)})`);
  });
  return search(defined);
}

// Plain JavaScript checks no types, and Temporal's own errors do not say which argument was wrong.

import { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { checkWorkflowId } from '../history/describe.js';

export function nameOf(agent: Agent | string): string {
  if (typeof agent === 'string' && agent) return agent;
  if (typeof agent === 'object' && agent?.declared) return agent.name;
  throw new UsageError('Give the agent, as `defineAgent` gives it, or its name.');
}

export function checkAgentFilter(agent: string | undefined): void {
  if (agent !== undefined && typeof agent !== 'string') throw new UsageError("`agent` must be an agent's name.");
}

export function checkSignal(signal: AbortSignal | undefined): void {
  if (signal && typeof signal.throwIfAborted !== 'function') throw new UsageError('`signal` must be an AbortSignal.');
}

export function checkExecution(id: string, runId: string | undefined): void {
  checkWorkflowId(id);
  if (runId && !z.guid().safeParse(runId).success) throw new UsageError('A run id is a UUID, as `runs` lists it.');
}

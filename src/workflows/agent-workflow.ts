import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { z } from 'zod';
import { decide } from '../agent/decide.js';
import type { Agent } from '../agent/define-agent.js';
import { type Fact, isActivityResult, type Step } from '../agent/facts.js';
import { fold, foldEntry } from '../agent/fold.js';
import type { Tools } from '../agent/hook.js';
import { opening, type RunInput } from '../agent/input.js';
import { type RunResult, typedResult } from '../agent/result.js';
import { Approvals } from './approvals.js';
import { callTools } from './call-tools.js';
import { release, reserve } from './claims.js';
import { Inbox } from './inbox.js';
import { journal, pause } from './journal.js';
import { finish, markAsRun } from './lifecycle.js';
import { ModelCalls } from './model-calls.js';
import { RunState } from './run-state.js';

export type AgentWorkflow<T extends Tools, Context> = (input: RunInput<Context>) => Promise<RunResult<T>>;

/**
 * The workflow that runs an agent. Export it under the agent's name.
 *
 * @example export const groceries = agentWorkflow(agent);
 */
export function agentWorkflow<T extends Tools, Schema extends z.ZodType>(
  agent: Agent<T, Schema>,
): AgentWorkflow<T, z.input<Schema>> {
  const workflow: AgentWorkflow<T, z.input<Schema>> = async (input) => {
    const run = new RunState();
    // Cancelling is a decision like any other. It must not cut off a write, its hooks or the journal.
    return typedResult(await CancellationScope.nonCancellable(() => loop(agent, input, run)));
  };
  // `executeChild` takes the workflow's type from the function's name.
  return Object.defineProperty(workflow, 'name', { value: agent.name });
}

/**
 * Decide, journal, do one step, and again. Which step comes next depends on the journal alone.
 * Temporal takes a stack trace for every promise in the sandbox, so the steps of a turn make few.
 */
async function loop(agent: Agent, input: unknown, run: RunState): Promise<RunResult> {
  const model = new ModelCalls(run);
  const approvals = new Approvals(agent, run);
  const inbox = new Inbox(run);
  markAsRun();

  function perform(next: Exclude<Step, { step: 'end' }>): Promise<Fact[]> {
    switch (next.step) {
      case 'model':
        return model.call();
      case 'dispatch':
        return callTools(run, next.calls);
      case 'ask':
        return approvals.wait(next.call, next.question);
      case 'reserve':
        return reserve(run, next.call, next.claim);
      case 'release':
        return release(run, next.call, next.claims);
      case 'idle':
        return inbox.wait(next.ms);
      case 'pause':
        return pause();
    }
  }

  for (let news: Fact[] | undefined; ; ) {
    const entry = await journal(run, () => {
      const now = Date.now();
      const { historySize: bytes, historyLength: events } = workflowInfo();
      const situation = { now, cancelled: run.cancelled, history: { bytes, events } };
      return decide(agent, run.record, news ?? opening(agent, input, now), situation);
    });
    run.record = foldEntry(run.record, entry);
    if (entry.next.step === 'end') return finish(run, entry.next.ending, entry.searchable);

    const observed = await perform(entry.next);
    run.record = observed.filter(isActivityResult).reduce(fold, run.record);
    news = observed.filter((fact) => !isActivityResult(fact));
  }
}

import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import { opening, type RunInput } from '../core/input.js';
import { decide } from '../core/loop.js';
import { fold, foldEntry } from '../core/record/fold.js';
import { type RunResult, typedResult } from '../core/result.js';
import { type Fact, isActivityResult, type Step } from '../format/facts.js';
import { journal, pause } from './journal.js';
import { finish, markAsRun } from './lifecycle.js';
import { RunState } from './run-state.js';
import { Approvals } from './steps/ask.js';
import { callTools } from './steps/dispatch.js';
import { Inbox } from './steps/idle.js';
import { release, reserve } from './steps/ledger.js';
import { ModelCalls } from './steps/model.js';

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

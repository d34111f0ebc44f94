import { CancellationScope, workflowInfo } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import { opening, type RunInput, refusedInput } from '../core/input.js';
import { drive } from '../core/loop.js';
import type { Ports } from '../core/ports.js';
import { type RunResult, typedResult } from '../core/result.js';
import { journal, pause } from './journal.js';
import { finish, markAsRun } from './lifecycle.js';
import { RunState } from './run-state.js';
import { provideGlobals } from './sandbox/globals.js';
import { Approvals } from './steps/ask.js';
import { callTools, queue } from './steps/dispatch.js';
import { Inbox } from './steps/idle.js';
import { confirm, lock, release, reserve, spend, unlock } from './steps/ledger.js';
import { LookupCalls } from './steps/lookup.js';
import { ModelCalls } from './steps/model.js';
import { UnknownCalls } from './steps/report.js';
import { handedOver, Rollovers } from './steps/rollover.js';

export type AgentWorkflow<T extends Tools, Context, Answer = unknown> = (
  input: RunInput<Context>,
) => Promise<RunResult<T, Answer>>;

/**
 * The workflow that runs an agent. Export it under the agent's name.
 *
 * @example export const groceries = agentWorkflow(agent);
 */
export function agentWorkflow<T extends Tools, Schema extends z.ZodType, Output extends z.ZodType = z.ZodType>(
  agent: Agent<T, Schema, Output>,
): AgentWorkflow<T, z.input<Schema>, z.output<Output>> {
  provideGlobals();
  const workflow: AgentWorkflow<T, z.input<Schema>, z.output<Output>> = async (input) => {
    const run = new RunState(handedOver(input));
    const inbox = new Inbox(agent, input, run);
    const ports = temporalPorts(agent, input, run, inbox);
    markAsRun();
    // Cancelling is a decision like any other. It must not cut off a write, its hooks or the journal.
    const ending = await CancellationScope.nonCancellable(() => drive(agent, ports).finally(() => inbox.close()));
    return typedResult(finish(run, ending));
  };
  // `executeChild` takes the workflow's type from the function's name.
  return Object.defineProperty(workflow, 'name', { value: agent.name });
}

const NO_RETRY =
  'A run cannot be retried, because it would repeat its writes. Start it with no workflow retry policy, ' +
  'and see the trace of its first attempt for what was done.';

/** Temporal takes a stack trace for every promise in the sandbox, so the ports of a turn make few. */
function temporalPorts(agent: Agent, input: unknown, run: RunState, inbox: Inbox): Ports {
  const model = new ModelCalls(run);
  const approvals = new Approvals(agent, run);
  const unknowns = new UnknownCalls(run);
  const lookups = new LookupCalls(run);
  const rollovers = new Rollovers(run, { inbox, approvals, unknowns, lookups });
  return {
    run,
    opening(now) {
      if (run.handed) return [{ type: 'continued' }];
      const { attempt, continuedFromExecutionRunId: previous } = workflowInfo();
      // A retry has no record of what the attempt before it did.
      if (attempt > 1) return refusedInput(NO_RETRY);
      return opening(agent, input, now, previous ? `after ${previous}` : undefined);
    },
    situation() {
      const { historySize: bytes, historyLength: events } = workflowInfo();
      return {
        now: Date.now(),
        cancelled: run.cancelled,
        interrupts: run.interrupts,
        resolutions: unknowns.resolutions,
        history: { bytes, events },
        canHandOver: (record) => rollovers.canHandOver(record),
        taskBytes: run.taskBytes,
      };
    },
    journal: (decide) => journal(run, decide),
    steps: {
      model: (step) => model.turn(step),
      compact: (step) => model.compact(step),
      rollover: () => rollovers.rollOver(),
      lookup: () => lookups.fetch(),
      ask: (step) => approvals.ask(step, () => inbox.hasMessage),
      lock: (step) => lock(run, step),
      reserve: (step) => reserve(run, step),
      dispatch: (step) => callTools(run, step),
      queue: ({ call }) => queue(run, call),
      report: (step) => unknowns.report(step),
      release: (step) => release(run, step),
      unlock: (step) => unlock(run, step),
      confirm: (step) => confirm(run, step),
      spend: () => spend(run),
      idle: ({ ms }) => inbox.wait(ms, approvals),
      pause,
    },
  };
}

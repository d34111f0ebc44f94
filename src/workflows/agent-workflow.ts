import { CancellationScope } from '@temporalio/workflow';
import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import { checkAgent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import type { RunInput } from '../core/input.js';
import { drive } from '../core/loop.js';
import { type RunResult, typedResult } from '../core/result.js';
import { traced } from '../telemetry/traced-ports.js';
import { finish, markAsRun } from './lifecycle.js';
import { temporalPorts } from './ports.js';
import { RunState } from './run-state.js';
import { provideGlobals } from './sandbox/globals.js';
import { Inbox } from './steps/idle.js';
import { RequestList } from './steps/request-list.js';
import { handedOver } from './steps/rollover.js';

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
  checkAgent('agentWorkflow', agent);
  provideGlobals();
  const workflow: AgentWorkflow<T, z.input<Schema>, z.output<Output>> = async (input) => {
    const run = new RunState(handedOver(input));
    const inbox = new Inbox(agent, input, run);
    const requests = new RequestList(run);
    const ports = traced(agent, temporalPorts(agent, input, run, inbox, requests), run);
    markAsRun(input);
    // Cancelling is a decision like any other. It must not cut off a write, its hooks or the journal.
    const ending = await CancellationScope.nonCancellable(() =>
      drive(agent, ports).finally(() => requests.flush()?.then(() => inbox.close()) ?? inbox.close()),
    );
    ports.ended?.(ending);
    return typedResult(finish(run, ending));
  };
  // `executeChild` takes the workflow's type from the function's name.
  return Object.defineProperty(workflow, 'name', { value: agent.name });
}

import type { z } from 'zod';
import type { ToolFunctions } from '../activities/toolset.js';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import { checkOptions } from '../basics/options.js';
import { InMemoryRun } from '../core/in-memory.js';
import { opening, type RunInput } from '../core/input.js';
import { drive } from '../core/loop.js';
import { toldOf } from '../core/record/record.js';
import { progressOf, RunError, type RunResult, resultOf, typedResult } from '../core/result.js';
import type { HookRecord } from '../format/facts.js';
import type { Message } from '../format/messages.js';
import { type Surroundings, simulatedSteps } from './simulated-steps.js';

export type SimulationOptions<T extends Tools, Schema extends z.ZodType> = Omit<
  RunInput<z.input<Schema>>,
  'prompt' | 'idle' | 'model' | 'rollover'
> &
  Surroundings & {
    prompt?: string;
    /** Each is called once for a call. A tool that has none returns "ok". */
    tools?: Partial<ToolFunctions<T, z.output<Schema>>>;
    /** The clock that hooks see. */
    now?(): number;
  };

export interface Simulation<T extends Tools = Tools, Answer = unknown> extends RunResult<T, Answer> {
  /** `result` is what the model read. */
  calls: { tool: string; args: Json; status: string; hooks: HookRecord[]; result: string | null }[];
  transcript: readonly Message[];
}

/**
 * Runs an agent against scripted replies with no server, through the same loop that a workflow runs.
 * Throws a `RunError` where the run would fail.
 */
export async function simulate<T extends Tools, Schema extends z.ZodType, Output extends z.ZodType = z.ZodType>(
  agent: Agent<T, Schema, Output>,
  options: NoInfer<SimulationOptions<T, Schema>>,
): Promise<Simulation<T, z.output<Output>>> {
  checkOptions<Partial<Record<keyof SimulationOptions<Tools, z.ZodType>, unknown>>>('simulate', options, [
    ...(['prompt', 'attachments', 'context', 'onVeto', 'maxTurns', 'now'] as const),
    ...(['replies', 'followUps', 'answer', 'budgets', 'tools'] as const),
  ]);
  const { prompt = 'Go on.', attachments, context, onVeto, maxTurns, now = Date.now } = options;
  const id = `simulation-${++simulations}`;
  const run = new InMemoryRun(now);
  const ending = await drive(
    agent,
    run.ports(
      (at) => opening(agent, { prompt, attachments, context, onVeto, maxTurns, idle: 1 }, at),
      simulatedSteps(agent, id, run, options),
    ),
  );

  const { record } = run;
  if (ending.ended === 'failed') throw new RunError(ending.reason, 'failed', ending.error, progressOf(id, record));
  if (ending.ended === 'cancelled') throw new Error('A simulation cannot be cancelled');
  const calls = record.calls.map((call) => {
    const hooks = run.hooks.get(call.position) ?? [];
    return { tool: call.tool, args: call.args, status: call.status, hooks, result: toldOf(call) };
  });
  return {
    ...typedResult<T, z.output<Output>>(resultOf(id, record, ending.ended)),
    calls,
    transcript: record.messages,
  };
}

let simulations = 0;

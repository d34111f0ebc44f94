import { randomBytes } from 'node:crypto';
import {
  type Client,
  WorkflowExecutionAlreadyStartedError,
  WorkflowFailedError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import { type BacktestReport, backtest, type StoredRun } from '../backtest/backtest.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { type Approval, type ApprovalRequest, type Denial, parseRequestId } from '../core/approval.js';
import { checkContext, checkInput, checkMessage, type RunInput } from '../core/input.js';
import { RunError, type RunResult, typedResult } from '../core/result.js';
import { byteLength } from '../format/limits.js';
import { MEMO, UPDATE } from '../format/protocol.js';
import { toTrace } from '../trace/to-trace.js';
import type { Trace } from '../trace/types.js';
import { type BudgetUse, listBudgets } from './budgets.js';
import { describe, fetchHistory } from './events.js';
import { follow, type RunEvent } from './follow.js';
import { listApprovals, listRuns, type RunFilter, type RunSummary } from './listing.js';

export type StartOptions<Context = unknown> = RunInput<Context> & {
  /** The workflow id. One that has been used is refused. Default: the agent's name and a random suffix. */
  id?: string | undefined;
  /** Default: the agent's name. */
  taskQueue?: string | undefined;
  /** Hands the first task straight to a worker that shares the client's `NativeConnection`. */
  eager?: boolean | undefined;
};

export interface RunHandle<T extends Tools = Tools> {
  readonly id: string;
  /** Waits for the run to close. Throws a `RunError` if it failed or was stopped from outside. */
  result(): Promise<RunResult<T>>;
  /** Waits for the answer to the prompt, which a run with `idle` gives long before it closes. */
  answer(): Promise<RunResult<T>>;
}

const ID_BYTES = 200;

/** Starts, answers and inspects runs, over a Temporal client whose codec and interceptors it keeps. */
export class AgentClient {
  constructor(readonly temporal: Client) {}

  /** Given the agent itself and not its name, this checks the context first and types the result. */
  async start<T extends Tools = Tools, Schema extends z.ZodType = z.ZodType>(
    agent: Agent<T, Schema> | string,
    options: NoInfer<StartOptions<z.input<Schema>>>,
  ): Promise<RunHandle<T>> {
    const name = typeof agent === 'string' ? agent : agent.name;
    const { id = `${name}-${randomBytes(5).toString('hex')}`, taskQueue = name, eager, ...input } = options;
    checkInput(input);
    if (typeof agent !== 'string') checkContext(agent, input.context);
    if (!id || byteLength(id) > ID_BYTES) throw new UsageError(`A run's id must have 1 to ${ID_BYTES} bytes.`);
    try {
      await this.temporal.workflow.start(name, {
        workflowId: id,
        taskQueue,
        args: [input],
        memo: { [MEMO]: {} },
        workflowIdReusePolicy: 'REJECT_DUPLICATE',
        requestEagerStart: eager,
      });
    } catch (error) {
      if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
      throw new UsageError(`The id ${id} has been used. Choose another, or look at that run's trace.`);
    }
    return {
      id,
      result: async () => typedResult(await this.result(id)),
      answer: async () => typedResult(await this.exchange(id, 1)),
    };
  }

  async result(id: string): Promise<RunResult> {
    try {
      return await this.temporal.workflow.getHandle(id).result();
    } catch (error) {
      if (!(error instanceof WorkflowFailedError || error instanceof WorkflowNotFoundError)) throw error;
      // Temporal keeps no details for a cancelled or terminated workflow, but its history has them.
      for await (const event of this.follow(id)) if (event.type === 'end') throw event.outcome;
      throw error;
    }
  }

  /** Everything that happens in a run, from its start until it closes. Needs no worker. */
  follow(id: string, signal?: AbortSignal): AsyncGenerator<RunEvent> {
    return follow(this.temporal, id, signal);
  }

  /** Asks the run to end. It first waits for a write in flight, and records it. */
  async cancel(id: string): Promise<void> {
    const info = (await describe(this.temporal, id)).workflowExecutionInfo;
    if (info?.closeTime || !info?.memo?.fields?.[MEMO]) throw await this.closed(id);
    await this.temporal.workflow.getHandle(id).cancel();
  }

  /** Adds a user message to a run that was started with `idle`, and waits for that exchange's result. */
  async send(id: string, message: string): Promise<RunResult> {
    return this.exchange(id, await this.post(id, message));
  }

  /** As `send`, but returns once the run has the message, with the number of its exchange. */
  async post(id: string, message: string): Promise<number> {
    return this.update(id, UPDATE.send, checkMessage(message));
  }

  /** Waits for the result of the nth user message. The prompt is the first. */
  async exchange(id: string, number: number, onEvent?: (event: RunEvent) => void): Promise<RunResult> {
    for await (const event of this.follow(id)) {
      onEvent?.(event);
      if (event.type === 'answer' && event.exchange === number) return event.result;
      if (event.type !== 'end') continue;
      if (number > Math.max(1, event.exchange)) {
        throw new UsageError(`Run ${id} ended ${event.outcome.ended} before it read this message.`);
      }
      if (event.outcome instanceof RunError) throw event.outcome;
      return event.outcome;
    }
    throw new Error(`The history of ${id} stops before its end.`);
  }

  /** The calls that wait for a person. */
  approvals({ agent }: Pick<RunFilter, 'agent'> = {}): Promise<ApprovalRequest[]> {
    return listApprovals(this.temporal, agent);
  }

  /** `request` is the id of a request. One that no longer waits is refused. */
  approve(request: string, approval: Approval): Promise<void> {
    const { run, id } = parseRequestId(request);
    return this.update(run, UPDATE.approve, { ...approval, id });
  }

  deny(request: string, denial: Denial): Promise<void> {
    const { run, id } = parseRequestId(request);
    return this.update(run, UPDATE.deny, { ...denial, id });
  }

  async trace(id: string): Promise<Trace> {
    return toTrace(await fetchHistory(this.temporal, id));
  }

  runs(filter: RunFilter = {}): AsyncGenerator<RunSummary> {
    return listRuns(this.temporal, filter);
  }

  /** The shared budgets that hold anything. */
  budgets(): Promise<BudgetUse[]> {
    return listBudgets(this.temporal);
  }

  /** What the agent's present hooks would have changed in its stored runs. */
  async backtest(
    agent: Agent,
    options: Pick<RunFilter, 'since'> & { onProgress?(done: number, total: number): void } = {},
  ): Promise<BacktestReport> {
    const stored: StoredRun[] = [];
    for await (const { id, runId, startedAt } of this.runs({ agent: agent.name, since: options.since })) {
      stored.push({ startedAt: Date.parse(startedAt), load: () => fetchHistory(this.temporal, id, runId) });
    }
    return backtest(agent, stored, options.onProgress);
  }

  private async update<Result>(id: string, name: string, argument: unknown): Promise<Result> {
    try {
      return await this.temporal.workflow.getHandle(id).executeUpdate<Result, [unknown]>(name, { args: [argument] });
    } catch (error) {
      if (error instanceof WorkflowUpdateFailedError) throw new UsageError(messageOf(error.cause));
      throw error instanceof WorkflowNotFoundError ? await this.closed(id) : error;
    }
  }

  /** Says how a run ended. The trace itself throws for an unknown id or another kind of workflow. */
  private async closed(id: string): Promise<UsageError> {
    const { ended, reason } = await this.trace(id);
    return new UsageError(`Run ${id} is closed: it ended ${ended}${reason ? ` (${reason})` : ''}.`);
  }
}

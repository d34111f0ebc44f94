import type { Client } from '@temporalio/client';
import type { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import type { BacktestReport } from '../backtest/backtest.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { checkOptions } from '../basics/options.js';
import type { Approval, Denial } from '../core/calls/approval.js';
import type { UserMessage } from '../core/input.js';
import { type ChatResult, type RunResult, typedResult } from '../core/result.js';
import type { Pause, UnknownWrite } from '../format/operations.js';
import { CHAT, MEMO, NOTHING_TO_INTERRUPT } from '../format/protocol.js';
import type { ApprovalRequest } from '../format/terms.js';
import { describe } from '../history/describe.js';
import { fetchRun } from '../history/executions.js';
import { locate } from '../history/locate.js';
import { isOpen } from '../history/status.js';
import { type OnUnreadable, warnOfUnreadable } from '../history/unreadable.js';
import type { Delta } from '../streams/deltas.js';
import type { TextStream } from '../streams/text-stream.js';
import type { AuditRow } from '../trace/audit-rows.js';
import { toTrace } from '../trace/to-trace.js';
import type { Trace } from '../trace/types.js';
import { answer } from './answers.js';
import { listApprovals } from './approvals.js';
import { checkExecution } from './arguments.js';
import { type AuditFilter, audit } from './audit.js';
import { type BacktestOptions, backtestStoredRuns } from './backtest.js';
import { type BudgetUse, listBudgets } from './budgets.js';
import { type CallOptions, type CallResult, call } from './call.js';
import { type Completion, complete } from './complete.js';
import { deltasOf } from './deltas.js';
import { converse, post, resultOf } from './exchanges.js';
import { type FollowOptions, follow, type WithCursor } from './follow.js';
import { listRuns, type RunFilter, type RunSummary } from './listing.js';
import { listPauses, type PauseOptions, pause, type ResumeOptions, resume } from './pauses.js';
import { type RequestState, stateOfRequest } from './request-state.js';
import { resultOfRun } from './result.js';
import { type DetailEvent, isRunEvent, type RunEvent } from './run-event.js';
import { type ChatOptions, chat, type StartOptions, start } from './start.js';
import { refuseTenant, scopedTo, tenantOf } from './tenants.js';
import { listUnknowns, type ResolveOptions, resolve, withResolutions } from './unknowns.js';
import { update, whyClosed } from './updates.js';

export interface RunHandle<T extends Tools = Tools, Answer = unknown> {
  readonly id: string;
  /** Waits for the run to close. Throws a `RunError` if it failed or was stopped from outside. */
  result(): Promise<RunResult<T, Answer>>;
  /** Waits for the result of the first exchange, which a conversation gives long before it closes. */
  answer(): Promise<ChatResult<T, Answer>>;
}

export type MessageOptions = Omit<UserMessage, 'text'>;

export interface ListOptions {
  agent?: string | undefined;
  /** Told of each workflow that the list leaves out because it cannot be read. Default: a process warning. */
  onUnreadable?: OnUnreadable | undefined;
}

/** Starts, answers and inspects runs, over a Temporal client whose data converter and interceptors it keeps. */
export class AgentClient {
  private readonly stream: TextStream | undefined;

  /** `stream` is where `deltas` reads from. The workers must be given the same. */
  constructor(
    readonly temporal: Client,
    options: { stream?: TextStream | undefined } = {},
  ) {
    if (!temporal?.workflow) throw new UsageError("AgentClient takes a `Client` of '@temporalio/client' first.");
    checkOptions('AgentClient', options, ['stream']);
    this.stream = options.stream;
  }

  /** The name that `forTenant` was given, or undefined if this client sees every run. */
  get tenant(): string | null | undefined {
    return tenantOf(this.temporal);
  }

  /**
   * A client whose runs belong to this tenant, and for which all others are `not_found`. It cannot pause, resume or
   * list budgets. With null, the client sees only the runs that have no tenant, and can do all three.
   */
  forTenant(name: string | null): AgentClient {
    return new AgentClient(scopedTo(this.temporal, name), { stream: this.stream });
  }

  /** Given the agent itself and not its name, this checks the context first and types the result. */
  async start<T extends Tools = Tools, Schema extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType>(
    agent: Agent<T, Schema, Output> | string,
    options: NoInfer<StartOptions<z.input<Schema>>>,
  ): Promise<RunHandle<T, z.output<Output>>> {
    const id = await start(this.temporal, agent, options);
    return {
      id,
      result: async () => typedResult(await this.result(id)),
      answer: async () => typedResult(await this.exchange(id, 1)),
    };
  }

  /**
   * Adds a message to a conversation, which is started if it is new, and waits for that exchange's result.
   * A provider's error throws a `RunError`, and the conversation stays open. A refusal is `busy` if too many messages
   * wait, or if the workflow is paused in Temporal.
   */
  async chat<T extends Tools = Tools, Schema extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType>(
    agent: Agent<T, Schema, Output> | string,
    options: NoInfer<ChatOptions<z.input<Schema>>>,
  ): Promise<ChatResult<T, z.output<Output>>> {
    return typedResult(await chat(this.temporal, agent, options));
  }

  /**
   * Has one call of another agent loop judged and run, in a gated run that is started if it is new. Throws a
   * `GateError` after about 17 seconds if Temporal or the workers cannot be reached. The run closes after `idle`, by
   * default 30 days, and a call is then refused as `closed`.
   */
  call<T extends Tools = Tools, Schema extends z.ZodType = z.ZodType>(
    agent: Agent<T, Schema> | string,
    options: NoInfer<CallOptions<z.input<Schema>>>,
  ): Promise<CallResult> {
    return call(this.temporal, agent, options);
  }

  /**
   * Ends a conversation's present exchange, once a write in flight or a call that a person has approved is over. It withdraws
   * that exchange's request for approval, and never that of an earlier one.
   */
  async interrupt(id: string): Promise<void> {
    await update(this.temporal, id, CHAT.interrupt, []).catch((error: unknown) => {
      if (messageOf(error) !== NOTHING_TO_INTERRUPT) throw error;
    });
  }

  /** Waits for the run to close. Under a cron schedule that is the firing under way, or else the next. */
  result(id: string): Promise<RunResult> {
    return resultOfRun(this.temporal, id);
  }

  /** Everything that happens in a run, from its start or from a cursor, until it closes. Needs no worker. */
  follow(id: string, options?: FollowOptions & { detailed?: false }): AsyncGenerator<WithCursor<RunEvent>>;
  follow(id: string, options: FollowOptions): AsyncGenerator<WithCursor<RunEvent | DetailEvent>>;
  async *follow(id: string, options: FollowOptions = {}) {
    // A signal has no keys, so it would pass for empty options and never stop anything.
    if (options instanceof AbortSignal) throw new UsageError('follow takes its signal as an option: { signal }.');
    checkOptions('follow', options, ['signal', 'after', 'detailed']);
    yield* follow(this.temporal, id, options);
  }

  /**
   * The text of a run's replies as it is written, from now until `signal` aborts. This resolves once it is listening,
   * so await it before sending the message. It never throws: a missing or broken stream gives no deltas.
   */
  deltas(id: string, signal: AbortSignal): Promise<AsyncIterable<Delta>> {
    return deltasOf(this.temporal, this.stream, id, signal);
  }

  /** Asks the run to end. It first waits for a write in flight, and records it. */
  async cancel(id: string): Promise<void> {
    const info = (await describe(this.temporal, id)).workflowExecutionInfo;
    if (!isOpen(info)) throw await whyClosed(this.temporal, id);
    // A cron firing that is still to come has no memo yet. The trace throws for another kind of workflow.
    if (!info?.memo?.fields?.[MEMO]) await this.trace(id);
    await this.temporal.workflow.getHandle(id).cancel();
  }

  /** As `chat`, for a conversation that has begun: by `chat`, or by `start` with `idle`. */
  async send(id: string, message: string, options?: MessageOptions): Promise<ChatResult> {
    checkOptions('send', options, ['messageId', 'attachments']);
    return converse(this.temporal, id, { ...options, text: message });
  }

  /** As `send`, but returns once the run has the message, with the number of its exchange. */
  async post(id: string, message: string, options?: MessageOptions): Promise<number> {
    checkOptions('post', options, ['messageId', 'attachments']);
    return post(this.temporal, id, { ...options, text: message });
  }

  /** Waits for the result of the nth user message. The prompt is the first. */
  async exchange(id: string, number: number, onEvent?: (event: RunEvent) => void): Promise<ChatResult> {
    const onAnyEvent = (event: RunEvent | DetailEvent) => isRunEvent(event) && onEvent?.(event);
    return resultOf(this.temporal, id, number, { onEvent: onAnyEvent });
  }

  /** The calls that wait for a person. */
  async approvals(options: ListOptions = {}): Promise<ApprovalRequest[]> {
    checkOptions('approvals', options, ['agent', 'onUnreadable']);
    return listApprovals(this.temporal, options.agent, options.onUnreadable ?? warnOfUnreadable);
  }

  /** A request, who has answered it, and what became of its call. Needs no worker. */
  request(id: string): Promise<RequestState> {
    return stateOfRequest(this.temporal, id);
  }

  /**
   * `request` is the id of a request. One that no longer waits is refused as `closed`, with who decided what, though
   * `approvals` may list it for a moment more. A workflow that is paused in Temporal takes no answers. After an edit
   * that needs more approvals, a new request opens, on which the editor counts.
   */
  async approve(request: string, approval: Approval): Promise<void> {
    checkOptions('approve', approval, ['by', 'roles', 'args', 'seen']);
    return answer(this.temporal, 'approve', request, approval);
  }

  async deny(request: string, denial: Denial): Promise<void> {
    checkOptions('deny', denial, ['by', 'roles', 'reason']);
    return answer(this.temporal, 'deny', request, denial);
  }

  /**
   * Gives the outcome of a write that returned `later`. `id` is in the tool's context. The first outcome counts, even
   * before the tool has returned. One that comes after the timeout resolves the unknown write. Needs no worker.
   */
  complete(id: string, outcome: Completion): Promise<void> {
    return complete(this.temporal, id, outcome);
  }

  /** Under a cron schedule, this is the latest firing that has begun. `runId`, which `runs` gives, picks another. */
  async trace(id: string, runId?: string): Promise<Trace> {
    checkExecution(id, runId);
    const history = await fetchRun(this.temporal, id, runId ?? (await locate(this.temporal, id, 'begun')));
    return withResolutions(this.temporal, toTrace(history));
  }

  /** A run that cannot be read is listed too, and its `unreadable` says why. */
  async *runs(filter: RunFilter = {}): AsyncGenerator<RunSummary> {
    checkOptions('runs', filter, ['agent', 'ended', 'since', 'waiting', 'vetoed']);
    yield* listRuns(this.temporal, filter);
  }

  /** The writes whose outcome was lost and that nobody has resolved, oldest first. Needs no worker. */
  async unknowns(options: ListOptions = {}): Promise<UnknownWrite[]> {
    checkOptions('unknowns', options, ['agent', 'onUnreadable']);
    return listUnknowns(this.temporal, options.agent, options.onUnreadable ?? warnOfUnreadable);
  }

  /**
   * Records whether an unknown write happened. If it did not, its holds are free when this returns. In an open run
   * the call becomes `done` or `failed`. A second finding is refused with a `UsageError` whose code is `closed`.
   */
  resolve(id: string, options: ResolveOptions): Promise<void> {
    return resolve(this.temporal, id, options);
  }

  /**
   * From 2 seconds after this returns, no write of the agent or tool begins. Gives the pause that then stands.
   * A name is refused unless the agent's latest runs have it or, given the agent itself, its definition does.
   */
  async pause(agent: Agent | string, options: PauseOptions): Promise<Pause> {
    refuseTenant(this.temporal, 'pause');
    return pause(this.temporal, agent, options);
  }

  /** Lifts the pause with the same agent and tool. If there is none, throws a `UsageError` whose code is `closed`. */
  async resume(agent: Agent | string, options: ResumeOptions): Promise<void> {
    refuseTenant(this.temporal, 'resume');
    return resume(this.temporal, agent, options);
  }

  /** The pauses that stand, oldest first. */
  async pauses(options: Pick<ListOptions, 'agent'> = {}): Promise<Pause[]> {
    checkOptions('pauses', options, ['agent']);
    return listPauses(this.temporal, options.agent);
  }

  /**
   * One row for each call, pause and resolution that was decided in a period, oldest first. A row of kind `gap` stands
   * for what is past its retention or unreadable.
   */
  audit(filter: AuditFilter): AsyncGenerator<AuditRow> {
    return audit(this.temporal, filter);
  }

  /** The shared budgets that hold anything. */
  async budgets(options: Pick<ListOptions, 'onUnreadable'> = {}): Promise<BudgetUse[]> {
    checkOptions('budgets', options, ['onUnreadable']);
    refuseTenant(this.temporal, 'list budgets');
    return listBudgets(this.temporal, options.onUnreadable ?? warnOfUnreadable);
  }

  /** What the agent's present hooks would have changed in its stored runs. */
  async backtest(agent: Agent, options: BacktestOptions = {}): Promise<BacktestReport> {
    checkOptions('backtest', options, ['since', 'onProgress']);
    return backtestStoredRuns(this.temporal, agent, options);
  }
}

import { CancellationScope, isCancellation, workflowInfo } from '@temporalio/workflow';
import { stillWanted } from '../core/calls/arrivals.js';
import { BLANK, callAt, type RunRecord } from '../core/record/record.js';
import { unpack } from '../core/record/unpack.js';
import { isInterrupted } from '../core/scopes/stopping.js';
import type { Arrival, Fact } from '../format/facts.js';
import type { Handover } from '../format/handover.js';
import { storedSize } from '../format/limits.js';
import type { CallIdentity, StoredEntry, ToolInput } from '../format/protocol.js';
import { Door } from './door.js';
import { outsideMicrotasks } from './temporal-internals/outside-microtask.js';

/** What the steps of one run share. */
export class RunState {
  record: RunRecord;
  /** The latest entry, with what the worker that stored it has added. */
  stored: StoredEntry | undefined;
  /** The length of history when a wait for a message or an answer last ended. */
  wokeAt = 0;
  private task = { historyLength: 0, bytes: 0 };
  readonly door = new Door();
  readonly outsideMicrotask = outsideMicrotasks();
  private readonly root = CancellationScope.current();
  private cancellable = new CancellationScope();
  interrupts: number;
  /** The answers and outcomes that have come. The loop takes each in when it can. */
  arrivals: readonly Arrival[];

  /** `handed` is what the execution before this one left to it. */
  constructor(readonly handed: Handover | undefined) {
    this.record = handed ? unpack(handed.record) : BLANK;
    this.interrupts = this.record.interrupts;
    this.arrivals = handed?.arrivals ?? [];
  }

  arrive(arrival: Arrival): void {
    this.arrivals = [...stillWanted(this.record, this.arrivals), arrival];
  }

  get cancelled(): boolean {
    return this.root.consideredCancelled;
  }

  /** Whether a cancel or an interrupt has come that cuts the present step short. */
  get halted(): boolean {
    return this.cancelled || isInterrupted(this.record, this.interrupts);
  }

  interrupt(): void {
    this.interrupts++;
    if (this.halted) this.cancellable.cancel();
  }

  /** Runs work that a cancel or an interrupt may cut short, inside the loop that they may not. */
  interruptible<T>(work: () => Promise<T>): Promise<T> {
    const isSpent = this.cancellable.consideredCancelled && !this.halted;
    if (isSpent) this.cancellable = new CancellationScope({ cancellable: true, parent: this.root });
    return this.cancellable.run(work);
  }

  /** As `interruptible`, for a step that then has nothing to report. */
  async untilCancelled(step: () => Promise<Fact[]>): Promise<Fact[]> {
    try {
      return await this.interruptible(step);
    } catch (error) {
      if (isCancellation(error) && this.halted) return [];
      throw error;
    }
  }

  /** What the present workflow task has stored through local activities. */
  get taskBytes(): number {
    return this.task.historyLength === workflowInfo().historyLength ? this.task.bytes : 0;
  }

  /** Counts a local activity's result towards `taskBytes`. */
  stores<Result>(result: Result): Result {
    const { historyLength, unsafe } = workflowInfo();
    if (!unsafe.isReplayingHistoryEvents) this.task = { historyLength, bytes: this.taskBytes + storedSize(result) };
    return result;
  }

  /** Names this run for good: a reset keeps it, and the next run of a cron schedule has another. */
  get key(): string {
    return this.record.settings.runKey ?? workflowInfo().firstExecutionRunId;
  }

  /** What a tool's function is told, apart from which call it is for. */
  get owner(): Pick<ToolInput, 'context' | 'user' | 'tenant'> {
    const { context, user, tenant } = this.record.settings;
    return { context, user, tenant };
  }

  identityOf(call: number): CallIdentity {
    return { firstRunId: this.key, call, args: callAt(this.record, call).args };
  }
}

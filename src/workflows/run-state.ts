import { CancellationScope, isCancellation, workflowInfo } from '@temporalio/workflow';
import { BLANK, callAt } from '../core/record/record.js';
import type { Fact } from '../format/facts.js';
import type { CallIdentity } from '../format/protocol.js';

/** What the steps of one run share. */
export class RunState {
  record = BLANK;
  private readonly root = CancellationScope.current();
  private readonly cancellable = new CancellationScope();

  get cancelled(): boolean {
    return this.root.consideredCancelled;
  }

  /** Runs work that a cancellation may cut short, inside the loop that it may not. */
  interruptible<T>(work: () => Promise<T>): Promise<T> {
    return this.cancellable.run(work);
  }

  /** As `interruptible`, for a step that then has nothing to report. */
  async untilCancelled(step: () => Promise<Fact[]>): Promise<Fact[]> {
    try {
      return await this.interruptible(step);
    } catch (error) {
      if (isCancellation(error) && this.cancelled) return [];
      throw error;
    }
  }

  identityOf(call: number): CallIdentity {
    return { firstRunId: workflowInfo().firstExecutionRunId, call, args: callAt(this.record, call).args };
  }
}

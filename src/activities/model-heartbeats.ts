import type { Context } from '@temporalio/activity';
import { describe } from '../history/describe.js';
import { isOpen } from '../history/status.js';

/** A cancel arrives only in the answer to a heartbeat. At this pace a call also outlives one that is lost. */
const HEARTBEAT_MS = 6000;
/** Temporal Cloud bills each heartbeat. Most calls are over by this time, and the server waits 4 seconds longer. */
const FIRST_BY_MS = 11_000;
/** A look that is over this much later than it was due shows a busy worker or server, which needs all its margin. */
const PROMPT_MS = 500;
/** Long enough for the workflow task that gave the call up to have reached the server. */
const HURRIED_MS = 250;
const STARTED = 2;

/** The heartbeats of one model call. The first is put off if a look at the run, which is not billed, finds all well. */
export class ModelHeartbeats {
  private readonly began = performance.now();
  private timer: NodeJS.Timeout | undefined = setTimeout(() => this.look(), HEARTBEAT_MS);

  constructor(private readonly context: Context) {}

  hurry(): void {
    this.beatAfter(HURRIED_MS, HURRIED_MS);
  }

  stop(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
  }

  private beatAfter(ms: number, thenEveryMs: number): void {
    this.stop();
    this.timer = setTimeout(() => {
      this.context.heartbeat();
      this.beatAfter(thenEveryMs, thenEveryMs);
    }, ms);
  }

  private async look(): Promise<void> {
    const { timer } = this;
    const isWanted = await this.isWanted().catch(() => false);
    // The call has ended or been hurried meanwhile.
    if (this.timer !== timer) return;
    const age = performance.now() - this.began;
    this.beatAfter(isWanted && age < HEARTBEAT_MS + PROMPT_MS ? FIRST_BY_MS - age : 0, HEARTBEAT_MS);
  }

  private async isWanted(): Promise<boolean> {
    const { client, info } = this.context;
    const { workflowId = '', runId } = info.workflowExecution ?? {};
    const run = await client.withDeadline(Date.now() + PROMPT_MS, () => describe(client, workflowId, runId));
    const own = run.pendingActivities.find(({ activityId }) => activityId === info.activityId);
    return isOpen(run.workflowExecutionInfo) && own?.state === STARTED && own.attempt === info.attempt;
  }
}

import { Context } from '@temporalio/activity';
import type { ModelCallKind, ModelCap } from './model-cap.js';

/**
 * Temporal Cloud bills each heartbeat, and a cancel arrives only in the answer to one. At this pace a call of ten
 * seconds sends one, and a call outlives one that is lost.
 */
const HEARTBEAT_MS = 6000;
/** Long enough for the workflow task that gave the call up to have reached the server. */
const HURRIED_MS = 250;

/** The model activities that a worker has taken, from their wait for the cap to their end. */
export class ModelCallsInFlight {
  private readonly hurries = new Map<string | undefined, () => void>();

  constructor(private readonly cap: ModelCap) {}

  /** Runs the body of a model activity once the cap allows it, and sends heartbeats from now until it ends. */
  async run<T>(kind: ModelCallKind, work: () => Promise<T>): Promise<T> {
    const context = Context.current();
    const runId = context.info.workflowExecution?.runId;
    const beat = () => context.heartbeat();
    let heartbeats = setInterval(beat, HEARTBEAT_MS);
    const hurry = () => {
      this.hurries.delete(runId);
      clearInterval(heartbeats);
      heartbeats = setInterval(beat, HURRIED_MS);
    };
    this.hurries.set(runId, hurry);
    try {
      return await this.cap.run(kind, context.cancellationSignal, work);
    } finally {
      clearInterval(heartbeats);
      if (this.hurries.get(runId) === hurry) this.hurries.delete(runId);
    }
  }

  /**
   * The present activity's run has made a new decision, so it has probably given up a model call that is still in
   * flight. That decision is not stored yet, so the call asks the server and does not simply stop.
   */
  runWentOn(): void {
    this.hurries.get(Context.current().info.workflowExecution?.runId)?.();
  }
}

import { Context } from '@temporalio/activity';
import type { ModelCallKind, ModelCap } from './model-cap.js';
import { ModelHeartbeats } from './model-heartbeats.js';
import { presentRun } from './present-run.js';

/** The model activities that a worker has taken, from their wait for the cap to their end. */
export class ModelCallsInFlight {
  /** By run. */
  private readonly latest = new Map<string, ModelHeartbeats>();

  constructor(private readonly cap: ModelCap) {}

  /** Runs the body of a model activity once the cap allows it, and sends heartbeats from now until it ends. */
  async run<T>(kind: ModelCallKind, work: () => Promise<T>): Promise<T> {
    const context = Context.current();
    const { runId } = presentRun();
    const heartbeats = new ModelHeartbeats(context);
    this.latest.set(runId, heartbeats);
    try {
      return await this.cap.run(kind, context.cancellationSignal, work);
    } finally {
      heartbeats.stop();
      if (this.latest.get(runId) === heartbeats) this.latest.delete(runId);
    }
  }

  /**
   * The present activity's run has made a new decision, so it has probably given up a model call that is still in
   * flight. That decision is not stored yet, so the call asks the server and does not simply stop.
   */
  runWentOn(): void {
    const { runId } = presentRun();
    this.latest.get(runId)?.hurry();
    this.latest.delete(runId);
  }
}

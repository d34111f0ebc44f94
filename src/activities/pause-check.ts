import { Context } from '@temporalio/activity';
import type { Pause } from '../format/operations.js';
import { pauseId, standingPause } from '../history/pause-records.js';
import { reopenRecord } from '../history/records.js';

/** How long one answer serves for all of a worker's writes. */
const REUSE_MS = 1000;
const ASK_MS = 5000;

/** What the server said. `askedAt` is when the question was sent, by `performance.now()`. */
export interface PauseAnswer {
  pause: Pause | undefined;
  askedAt: number;
}

/** Asks whether the present activity's agent, or one of its tools, is paused. Rejects if that cannot be told. */
export type PauseCheck = (tool: string) => Promise<PauseAnswer>;

export function pauseCheck(): PauseCheck {
  const latest = new Map<string, { askedAt: number; pause: Promise<Pause | undefined> }>();
  const resumed = new Map<string, string>();

  function ask(id: string) {
    const known = latest.get(id);
    if (known && performance.now() - known.askedAt < REUSE_MS) return known;
    const { client } = Context.current();
    const read = async () => {
      const standing = await standingPause(client, id, resumed);
      // Retention would delete a record that was terminated. If reopening it fails, the next check tries again.
      if (standing && !standing.isOpen) await reopenRecord(client, standing).catch(() => {});
      return standing?.pause;
    };
    const askedAt = performance.now();
    // Other activities share the answer, so the cancellation of this one must not abort the request.
    const pause = client.withAbortSignal(new AbortController().signal, () =>
      client.withDeadline(Date.now() + ASK_MS, read),
    );
    latest.set(id, { askedAt, pause });
    return { askedAt, pause };
  }

  return async (tool) => {
    const agent = Context.current().info.workflowType ?? '';
    const asked = [ask(pauseId(agent, null)), ask(pauseId(agent, tool))];
    const [ofAgent, ofTool] = await Promise.all(asked.map(({ pause }) => pause));
    return { pause: ofAgent ?? ofTool, askedAt: Math.min(...asked.map(({ askedAt }) => askedAt)) };
  };
}

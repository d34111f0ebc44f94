import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentClient } from '../client/agent-client.js';
import { TOOL_FAILURE } from '../format/protocol.js';
import { describe } from '../history/describe.js';
import { decoderFor } from '../history/fetch.js';
import { hasWorker } from '../history/pollers.js';
import { isOpen } from '../history/status.js';
import { messageIn } from '../history/timeline.js';
import { oneLine } from '../trace/terminal.js';
import { colors, tell } from './output.js';

const LOOK_MS = 2000;
const GIVE_UP_MS = 30_000;

export const noWorker = (queue: string): string =>
  `No worker is polling the task queue ${oneLine(queue)}. Start one with \`loop-veto worker <dir>\`.`;

/**
 * Waits for `work` on a run, and meanwhile says what history does not: that an activity is being retried,
 * or that no worker is there. Gives up in the end if there is none, adding `then` to the error.
 */
export async function watching<Result>(
  client: AgentClient,
  id: string,
  then: string,
  work: Promise<Result>,
): Promise<Result> {
  const done = new AbortController();
  const said = new Set<string>();
  const sayOnce = (line: string) => {
    if (!said.has(line)) tell(colors.yellow(line));
    said.add(line);
  };

  async function watch(): Promise<never> {
    for (let alone = 0; ; ) {
      await sleep(LOOK_MS, undefined, { signal: done.signal });
      // A server that is restarting is no reason to stop waiting.
      const run = await describe(client.temporal, id).catch(() => undefined);
      if (!run || done.signal.aborted) continue;
      for (const { lastFailure, attempt, activityId } of run.pendingActivities) {
        await decoderFor(client.temporal, id).part(lastFailure, { activityId: activityId ?? '', isLocal: false });
        const why = oneLine(messageIn(lastFailure) ?? '', 400);
        const isPaused = lastFailure?.applicationFailureInfo?.type === TOOL_FAILURE.paused;
        if (isPaused) sayOnce(`  waiting for \`loop-veto resume\`: ${why}`);
        else if (lastFailure) sayOnce(`  attempt ${attempt} follows a failure: ${why}`);
      }
      const queue = run.executionConfig?.taskQueue?.name ?? '';
      const needsWorker = run.pendingWorkflowTask || run.pendingActivities.length > 0;
      alone = needsWorker && !(await hasWorker(client.temporal, queue).catch(() => true)) ? alone + LOOK_MS : 0;
      if (alone >= GIVE_UP_MS) throw new Error(`${noWorker(queue)} ${then}`);
      if (alone > 0) sayOnce(noWorker(queue));
    }
  }
  return Promise.race([work, watch()]).finally(() => done.abort());
}

/** An update needs a worker. It leaves no mark until one takes it, so the wait is simply bounded. */
export async function answered<Result>(
  client: AgentClient,
  id: string,
  update: () => Promise<Result>,
): Promise<Result> {
  const { workflowExecutionInfo: info, executionConfig } = await describe(client.temporal, id);
  const queue = executionConfig?.taskQueue?.name ?? '';
  if (isOpen(info) && !(await hasWorker(client.temporal, queue))) tell(colors.yellow(noWorker(queue)));
  const late = sleep(GIVE_UP_MS, undefined, { ref: false }).then(() => {
    throw new Error(
      `No worker on ${oneLine(queue)} took this in time. One that starts soon still may, so look at the trace before you repeat it.`,
    );
  });
  return Promise.race([update(), late]);
}

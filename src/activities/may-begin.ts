// What a worker makes sure of just before it begins a write.
import { ApplicationFailure, Context } from '@temporalio/activity';
import { messageOf } from '../basics/errors.js';
import { cut } from '../format/limits.js';
import type { Pause } from '../format/operations.js';
import { TOOL_FAILURE } from '../format/protocol.js';
import type { PauseCheck } from './pause-check.js';

/** A call that arrives within this time of being scheduled begins with no heartbeat first. */
const PROMPT_MS = 2000;
const ASK_MS = 3000;
/** No write may begin more than 2 seconds after a pause, so none begins on an older answer than this. */
const FRESH_MS = 1900;
const CHECKS = 3;

/** Throws unless the present activity's write may begin now. The tool must be called with no wait in between. */
export async function refuseUnlessFree(checkPause: PauseCheck): Promise<void> {
  const { activityType, attempt, currentAttemptScheduledTimestampMs } = Context.current().info;
  const unchecked = (why: string) =>
    ApplicationFailure.nonRetryable(
      cut(`it could not be checked for a pause (${why})`),
      attempt === 1 ? TOOL_FAILURE.unchecked : TOOL_FAILURE.retryPaused,
    );
  for (let checks = 0; checks < CHECKS; checks++) {
    const { pause, askedAt } = await checkPause(activityType).catch((error) =>
      Promise.reject(unchecked(messageOf(error))),
    );
    if (pause) throw paused(pause, attempt === 1 ? TOOL_FAILURE.paused : TOOL_FAILURE.retryPaused, true);
    if (Math.abs(Date.now() - currentAttemptScheduledTimestampMs) > PROMPT_MS) await refuseIfGivenUp();
    if (performance.now() - askedAt < FRESH_MS) return;
  }
  throw unchecked('the server answered too slowly');
}

/** The activity of the `queue` step. It fails while its tool is paused, and Temporal's retries do the waiting. */
export const queueActivity = (checkPause: PauseCheck) => async (write?: string | null) => {
  const pause = write ? (await checkPause(write)).pause : undefined;
  if (pause) throw paused(pause, TOOL_FAILURE.paused, false);
};

const paused = ({ agent, tool, by }: Pause, type: string, nonRetryable: boolean) =>
  ApplicationFailure.create({ type, nonRetryable, message: `${by} paused ${tool ?? agent}`, category: 'BENIGN' });

/**
 * A worker that was frozen may hold a write that has since timed out or been cancelled, or whose run has
 * closed. Its own clock cannot tell that from clock skew, so it asks the server, by a heartbeat that it awaits.
 */
async function refuseIfGivenUp(): Promise<void> {
  const { client, info } = Context.current();
  try {
    await client.withDeadline(Date.now() + ASK_MS, () => client.activity.heartbeat(info.taskToken));
  } catch (error) {
    const type = info.attempt === 1 ? TOOL_FAILURE.late : TOOL_FAILURE.crashed;
    throw ApplicationFailure.nonRetryable(cut(`This attempt did not begin: ${messageOf(error)}`), type);
  }
}

import {
  ActivityFailure,
  CancelledFailure,
  scheduleActivity,
  scheduleLocalActivity,
  TimeoutFailure,
} from '@temporalio/workflow';
import { expectIn } from '../../core/calls/call.js';
import { RETRY_MS, SILENCE_MS } from '../../core/calls/timing.js';
import { threw } from '../../core/calls/tool-failure.js';
import { callAt } from '../../core/record/record.js';
import type { Fact, Plan, Returned, Step } from '../../format/facts.js';
import { ACTIVITY, type CallIdentity, TOOL_FAILURE, type ToolInput } from '../../format/protocol.js';
import { causeOf, URGENT } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';

/** Lets the worker report a tool's timeout before the server does. */
const REPORTING_MS = 2000;

export const callTools = (run: RunState, { calls, beginWithinMs }: Step<'dispatch'>): Promise<Fact[]> =>
  Promise.all(calls.map((call) => callTool(run, call, beginWithinMs)));

async function callTool(run: RunState, call: number, beginWithinMs: number | undefined): Promise<Fact> {
  const { tool, plan } = expectIn(callAt(run.record, call), 'running');
  const start = () => startTool(run, 'run', tool, run.identityOf(call), plan, beginWithinMs);
  try {
    // Format 1 gave a write no time to begin in, and sent it no cancel. Its histories must replay that way.
    return await (plan.effect === 'read' || beginWithinMs ? run.interruptible(start) : start());
  } catch (error) {
    const { type, message } = causeOf(error);
    if (type === TOOL_FAILURE.unchecked) return { type: 'lapsed', call, reason: message };
    if (type === TOOL_FAILURE.paused) return { type: 'lapsed', call, reason: message, paused: true };
    if (type === TOOL_FAILURE.retryPaused) return { type: 'lapsed', call, reason: message, paused: true, tried: true };
    if (type === TOOL_FAILURE.late || (beginWithinMs && neverBegan(error, plan))) {
      return { type: 'lapsed', call, reason: run.halted ? 'it was withdrawn' : 'no worker began it in time' };
    }
    if (type === TOOL_FAILURE.refused) return threw(call, plan.effect, 'refused', message);
    // Temporal's word for a worker that has no such activity. After a retry it proves nothing.
    if (type === 'NotFoundError' && plan.attempts === 1) return threw(call, plan.effect, 'missing', message);
    return threw(call, plan.effect, 'crashed', message);
  }
}

/** Whether a failure proves that no attempt reached a worker. */
function neverBegan(error: unknown, { attempts }: Plan): boolean {
  // A scope that is cancelled already schedules nothing.
  if (!(error instanceof ActivityFailure)) return error instanceof CancelledFailure;
  const { cause, failure } = error;
  // A retry that times out in the queue has the failure of the attempt before it as its cause.
  if (cause instanceof TimeoutFailure) return cause.timeoutType === 'SCHEDULE_TO_START' && !cause.cause;
  // A cancel between two attempts looks the same as one before the first.
  const started = Number(failure?.activityFailureInfo?.startedEventId ?? 0) !== 0;
  return cause instanceof CancelledFailure && attempts === 1 && !started;
}

/** Schedules a tool's activity, for a call or for a look-up. */
export function startTool(
  run: RunState,
  label: string,
  tool: string,
  identity: CallIdentity,
  { effect, timeoutMs, attempts, local }: Plan,
  beginWithinMs?: number,
): Promise<Returned> {
  const { approvedBy } = run.record.calls[identity.call] ?? {};
  const input: ToolInput = { effect, timeoutMs, ...identity, ...run.owner, approvedBy };
  const options = {
    startToCloseTimeout: timeoutMs + REPORTING_MS,
    retry: { maximumAttempts: attempts, initialInterval: RETRY_MS.first, maximumInterval: RETRY_MS.longest },
    cancellationType: 'TRY_CANCEL',
    summary: summary(label, `${tool} ${JSON.stringify(identity.args)}`),
  } as const;
  if (local) return scheduleLocalActivity<Returned>(tool, [input], options).then((returned) => run.stores(returned));
  if (!beginWithinMs) return scheduleActivity(tool, [input], { ...options, heartbeatTimeout: SILENCE_MS });
  return scheduleActivity(tool, [input], {
    ...options,
    heartbeatTimeout: SILENCE_MS,
    scheduleToStartTimeout: beginWithinMs,
    cancellationType: effect === 'read' ? 'TRY_CANCEL' : 'WAIT_CANCELLATION_COMPLETED',
    priority: URGENT,
  });
}

/**
 * Waits behind an activity that succeeds once a worker has room and the tool is not paused. Temporal's retries add
 * nothing to history. They slow down, so a run goes on within a fifth of the time that it has waited, or 30 seconds.
 */
export async function awaitResume(run: RunState, call: number): Promise<Fact[]> {
  const { tool, plan } = callAt(run.record, call);
  const wait = () =>
    scheduleActivity(ACTIVITY.queue, plan && plan.effect !== 'read' ? [tool] : [], {
      startToCloseTimeout: SILENCE_MS,
      retry: { initialInterval: '1s', backoffCoefficient: 1.2, maximumInterval: '30s' },
      cancellationType: 'TRY_CANCEL',
      priority: URGENT,
      summary: summary('wait for a worker, or the end of a pause, for', tool),
    });
  // Only a cancel or an interrupt ends the retries, and the loop deals with those.
  await run.interruptible(wait).catch(() => {});
  return [{ type: 'resumed', call }];
}

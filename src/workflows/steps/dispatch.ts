import { scheduleActivity, scheduleLocalActivity } from '@temporalio/workflow';
import { callAt } from '../../core/record/record.js';
import { threw } from '../../core/tool-failure.js';
import type { Fact, Returned } from '../../format/facts.js';
import { TOOL_FAILURE, type ToolInput } from '../../format/protocol.js';
import { causeOf, HEARTBEAT_TIMEOUT } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';

/** Lets the worker report a tool's timeout before the server does. */
const REPORTING_MS = 2000;

export const callTools = (run: RunState, calls: readonly number[]): Promise<Fact[]> =>
  Promise.all(calls.map((call) => callTool(run, call)));

async function callTool(run: RunState, call: number): Promise<Fact> {
  const { tool, args, plan } = callAt(run.record, call);
  if (!plan) throw new RangeError(`Call ${call} was dispatched without being cleared`);
  const { effect, timeoutMs, attempts, local } = plan;
  const input: ToolInput = { ...run.identityOf(call), effect, timeoutMs, context: run.record.settings.context };
  const options = {
    startToCloseTimeout: timeoutMs + REPORTING_MS,
    retry: { maximumAttempts: attempts, initialInterval: '1s', maximumInterval: '30s' },
    cancellationType: 'TRY_CANCEL',
    summary: summary('run', `${tool} ${JSON.stringify(args)}`),
  } as const;
  const dispatch = () =>
    local
      ? scheduleLocalActivity<Returned>(tool, [input], options)
      : scheduleActivity<Returned>(tool, [input], { ...options, heartbeatTimeout: HEARTBEAT_TIMEOUT });

  try {
    return await (effect === 'read' ? run.interruptible(dispatch) : dispatch());
  } catch (error) {
    const { type, message } = causeOf(error);
    if (type === TOOL_FAILURE.refused) return threw(call, effect, 'refused', message);
    // Temporal's word for a worker that has no such activity. After a retry it proves nothing.
    if (type === 'NotFoundError' && attempts === 1) return threw(call, effect, 'missing', message);
    return threw(call, effect, 'crashed', message);
  }
}

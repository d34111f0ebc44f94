import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ModelHeartbeats } from '../../dist/esm/activities/model-heartbeats.js';

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const [RUNNING, TERMINATED] = [1, 5];
const [STARTED, CANCEL_REQUESTED] = [2, 3];
const run = (activity = {}, status = RUNNING) => ({
  workflowExecutionInfo: { status },
  pendingActivities: [{ activityId: '1', state: STARTED, attempt: 1, ...activity }],
});
const after = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** The seconds at which a call sends heartbeats, if the server describes its run in this way. */
async function beatsOf(describeWorkflowExecution, lastsMs = 24_000) {
  const [began, beats] = [Date.now(), []];
  const heartbeats = new ModelHeartbeats({
    info: { activityId: '1', attempt: 1, workflowExecution: { workflowId: 'run' } },
    client: { options: {}, withDeadline: (_, ask) => ask(), workflowService: { describeWorkflowExecution } },
    heartbeat: () => beats.push(Math.round((Date.now() - began) / 1000)),
  });
  await vi.advanceTimersByTimeAsync(lastsMs);
  heartbeats.stop();
  await vi.advanceTimersByTimeAsync(60_000);
  return beats;
}

test('a call that is still wanted puts off only its first heartbeat', async () => {
  expect(await beatsOf(async () => run())).toEqual([11, 17, 23]);
});

test.for([
  ['was cancelled', async () => run({ state: CANCEL_REQUESTED })],
  ['was given to another worker', async () => run({ attempt: 2 })],
  ['has a run that is closed', async () => run({}, TERMINATED)],
  ['cannot be looked at', () => Promise.reject(new Error('unavailable'))],
])('a call that %s sends its first heartbeat after 6 seconds', async ([, describe]) => {
  expect(await beatsOf(describe, 13_000)).toEqual([6, 12]);
});

test('a call on a slow worker does not put its heartbeat off', async () => {
  expect(await beatsOf(() => after(1000).then(() => run()), 12_000)).toEqual([7]);
});

test('a call that ends during the look sends none', async () => {
  expect(await beatsOf(() => after(200).then(() => run()), 6100)).toEqual([]);
});

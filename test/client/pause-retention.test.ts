import { expect } from 'vitest';
import { agentOf, test, until } from '../support/lab.js';
import { all, expire } from '../support/long-runs.js';
import { order, turns } from '../support/shop.js';

const by = 'Ann';
const recordOf = (lab) => lab.temporal.workflow.getHandle(`loop-veto-pause/${lab.name}`);
const pauseRows = async (lab) =>
  (await all(lab.client.audit({ since: '1h', agent: lab.name })))
    .filter(({ kind }) => kind === 'pause')
    .map(({ status, approver }) => `${status} by ${approver}`);
const checksOf = async (lab, id) =>
  (await lab.temporal.workflow.getHandle(id).describe()).raw.pendingActivities.find(
    ({ activityType }) => activityType.name === 'loop-veto:queue',
  )?.attempt ?? 0;

test('a pause that is cancelled, terminated and past its retention holds writes back', async ({ lab }) => {
  const pause = await lab.client.pause(agentOf({ name: lab.name }), { by });
  const { runId, workflowId } = await recordOf(lab).describe();
  await recordOf(lab).cancel();
  await recordOf(lab).terminate('batch');
  expect(await lab.client.pauses({ agent: lab.name })).toEqual([pause]);

  await lab.worker({ replies: turns(order(1)) });
  const run = await lab.start();
  await until(async () => lab.ran.length > 0 || (await checksOf(lab, run.id)) > 1);
  expect(lab.ran).toEqual([]);
  expect((await recordOf(lab).describe()).status.name).toBe('RUNNING');
  await until(async () => (await pauseRows(lab)).length > 0);
  expect(await pauseRows(lab)).toEqual(['paused by Ann']);

  await expire(lab, workflowId, [{ runId }]);
  expect(await lab.client.pauses({ agent: lab.name })).toEqual([pause]);
  expect(lab.ran).toEqual([]);
  await lab.client.resume(lab.name, { by: 'Bob' });
  expect((await run.result()).effects).toEqual([order(1)]);
  expect(await pauseRows(lab)).toEqual(['paused by Ann', 'resumed by Bob']);
});

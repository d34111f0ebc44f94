import { describe, expect, test } from 'vitest';
import { gate, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { order, turns } from '../support/shop.js';

const firstUnknown = (lab) => until(async () => (await lab.client.unknowns())[0]);

/** Does what retention does. */
async function expire({ temporal }, workflowId, runId) {
  const { namespace } = temporal.options;
  await temporal.workflowService.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId, runId } });
  const isGone = () =>
    temporal.workflow
      .getHandle(workflowId, runId)
      .describe()
      .then(
        () => false,
        () => true,
      );
  await until(isGone);
}

async function expectResolvable(lab, write) {
  await until(async () => (await lab.temporal.workflow.count("ExecutionStatus = 'Terminated'")).count === 0);
  expect(await firstUnknown(lab)).toEqual(write);
  await lab.client.resolve(write.id, { happened: true, by: 'Ann' });
  expect(await lab.client.unknowns()).toEqual([]);
  await expect(lab.client.resolve(write.id, { happened: false, by: 'Bob' })).rejects.toMatchObject({ code: 'closed' });
}

const statusOfRecord = ({ temporal }, { id }) =>
  temporal.workflow
    .getHandle(`loop-veto-unknown/${id}`)
    .describe()
    .then(
      ({ status }) => status.name,
      () => 'absent',
    );

describe.concurrent('an unknown write that has been listed outlives', () => {
  test('the history of the run that was terminated during it', async () => {
    const [lab, landed] = [await labInOwnNamespace(), gate()];
    await lab.worker({ tools: { order: () => landed }, replies: turns(order(8)) });
    const { id } = await lab.start();
    await until(() => lab.ran.length === 1);
    await lab.temporal.workflow.getHandle(id).terminate();
    landed.open();
    await lab.close();
    const write = await firstUnknown(lab);
    expect(await statusOfRecord(lab, write)).toBe('RUNNING');
    await expire(lab, id);
    await expectResolvable(lab, write);
  });
});

import { expect } from 'vitest';
import { until } from './lab.js';

export const firstUnknown = (lab) => until(async () => (await lab.client.unknowns())[0]);

/** Does what retention does. */
export async function expire({ temporal }, workflowId, runId) {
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

export async function expectResolvable(lab, write) {
  await until(async () => (await lab.temporal.workflow.count("ExecutionStatus = 'Terminated'")).count === 0);
  expect(await firstUnknown(lab)).toEqual(write);
  await lab.client.resolve(write.id, { happened: true, by: 'Ann' });
  expect(await lab.client.unknowns()).toEqual([]);
  await expect(lab.client.resolve(write.id, { happened: false, by: 'Bob' })).rejects.toMatchObject({ code: 'closed' });
}

export const statusOfRecord = ({ temporal }, { id }) =>
  temporal.workflow
    .getHandle(`loop-veto-unknown/${id}`)
    .describe()
    .then(
      ({ status }) => status.name,
      () => 'absent',
    );

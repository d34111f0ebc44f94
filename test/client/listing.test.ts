// Lists of runs and approvals.
import { describe, expect, vi } from 'vitest';
import { test, until } from '../support/lab.js';
import { all, executionsOf, rollover, upTo } from '../support/long-runs.js';
import { order, turns } from '../support/shop.js';

const askLast = (lv) => [{ name: 'ask', pre: ({ args }) => (args.quantity === 5 ? lv.ask('Sure?') : undefined) }];

describe.concurrent('a run that rolls over', () => {
  test('is listed once, with the time at which it started, while open and after', async ({ lab }) => {
    await lab.worker({ hooks: askLast, replies: turns(...upTo(5).map(order)) });
    const { id, result } = await lab.start({ rollover });
    const list = (filter) => all(lab.client.runs({ agent: lab.name, ...filter }));
    const [request] = await until(() => lab.client.approvals({ agent: lab.name }).then((found) => found[0] && found));
    expect(await list()).toMatchObject([{ id, ended: 'open', waiting: request }]);
    await lab.client.approve(request.id, { by: 'Ann' });
    await result();
    await until(
      async () => (await list({ ended: 'no_tool_calls' })).length > 0 && (await list({ ended: 'open' })).length === 0,
    );

    const executions = await executionsOf(lab, id);
    const startOf = async ({ runId }) => +(await lab.temporal.workflow.getHandle(id, runId).describe()).startTime;
    const [first, second, last] = await Promise.all([executions[0], executions[1], executions.at(-1)].map(startOf));
    const runs = await list();
    expect(runs).toMatchObject([{ id, runId: executions.at(-1).runId, ended: 'no_tool_calls' }]);
    expect(Date.parse(runs[0].startedAt)).toBeGreaterThanOrEqual(first);
    expect(Date.parse(runs[0].startedAt)).toBeLessThan(second);
    expect(await list({ since: '1h' })).toEqual(runs);
    expect(await list({ since: Date.now() - Math.round((second + last) / 2) })).toEqual([]);
  });
});

test("an answered request is not listed, even while Temporal's list still has it", async ({ lab }) => {
  await lab.worker({ hooks: askLast, replies: turns(order(5)) });
  const { result } = await lab.start();
  const request = await until(async () => (await lab.client.approvals({ agent: lab.name }))[0]);
  const service = lab.temporal.workflowService;
  const page = await service.listWorkflowExecutions({ namespace: 'default', query: `WorkflowType = '${lab.name}'` });
  await lab.client.approve(request.id, { by: 'Ann' });
  await result();
  const lagging = vi.spyOn(service, 'listWorkflowExecutions').mockResolvedValue(page);
  const seen = [await all(lab.client.runs({ waiting: true })), await lab.client.approvals()];
  lagging.mockRestore();
  expect(seen).toMatchObject([[{ waiting: request }], []]);
});

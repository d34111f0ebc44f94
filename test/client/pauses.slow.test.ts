// What can be paused, and what lifts a pause. operating.slow.test.ts has what a pause does to a run.
import { consoleHandler } from 'loop-veto/http';
import { describe, expect, vi } from 'vitest';
import { agentOf, test, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { look, order, turns } from '../support/shop.js';

const by = 'Ann';
const extra = ({ z }, shop) => ({
  ...shop,
  context: z.object({ staff: z.boolean() }).optional(),
  tools: { ...shop.tools, pay: { ...shop.tools.pay, offered: (context) => context?.staff === true } },
  subagents: { buyer: { description: 'Buys things.', instructions: 'Buy.', tools: ['order'] } },
});
const recordOf = (lab) => lab.temporal.workflow.getHandle(`loop-veto-pause/${lab.name}`);
const checksOf = async (lab, id) =>
  (await lab.temporal.workflow.getHandle(id).describe()).raw.pendingActivities.find(
    ({ activityType }) => activityType.name === 'loop-veto:queue',
  )?.attempt ?? 0;

describe.concurrent('a name', () => {
  test('that would hold nothing back is refused, from runs and from the definition', async ({ lab }) => {
    await lab.run({ extra, replies: turns(look(1)) });
    const refusal = (agent, tool) => lab.client.pause(agent, { by, tool }).catch(({ message }) => message);
    const refusals = (agent) => Promise.all(['orders', 'buyer', 'look'].map((tool) => refusal(agent, tool)));
    for (const agent of [lab.name, agentOf({ name: lab.name, extra })]) {
      expect(await refusals(agent)).toEqual([
        expect.stringContaining('no tool orders. Did you mean "order"?'),
        expect.stringContaining('buyer is a sub-agent'),
        expect.stringContaining('is a read'),
      ]);
    }
    expect(await refusal(`${lab.name}s`)).toMatch(new RegExp(`Did you mean "${lab.name}".*has not run yet.*force`));
    expect(await lab.client.pauses({ agent: lab.name })).toEqual([]);
  });

  test('is found if only an earlier run was offered the tool', async ({ lab }) => {
    await lab.run({ extra, replies: turns() }, { context: { staff: true } });
    for (let runs = 0; runs < 9; runs++) await (await lab.start()).result();
    expect(await lab.client.pause(lab.name, { by, tool: 'pay' })).toMatchObject({ tool: 'pay' });
  });

  test('of an agent that has not run is taken from its definition, and holds its first write', async ({ lab }) => {
    await lab.client.pause(agentOf({ name: lab.name }), { by, tool: 'order' });
    await lab.worker({ replies: turns(order(1)) });
    const { id } = await lab.start();
    await until(() => checksOf(lab, id));
    expect(lab.ran).toEqual([]);
  });
});

test('an agent whose first run is not listed yet can be paused', async ({ lab }) => {
  await lab.run({ replies: turns() });
  const lagging = vi.spyOn(lab.temporal.workflowService, 'listWorkflowExecutions');
  for (let lists = 0; lists < 30; lists++) lagging.mockResolvedValueOnce({ executions: [] });
  const pause = await lab.client.pause(lab.name, { by, tool: 'order' }).finally(() => lagging.mockRestore());
  expect(pause).toMatchObject({ agent: lab.name, tool: 'order' });
});

test('the console refuses a name that it cannot find, until the person insists', async () => {
  const lab = await labInOwnNamespace();
  const handler = consoleHandler({ agents: lab.client, authorize: () => ({ name: by }) });
  const post = (fields) => {
    const body = new URLSearchParams({ action: 'pause', agent: lab.name, ...fields });
    return handler(new Request('http://localhost/', { method: 'POST', headers: { origin: 'http://localhost' }, body }));
  };
  const refused = await post();
  expect([refused.status, await refused.text()]).toEqual([
    409,
    expect.stringMatching(/Nothing was paused.*name="force"/s),
  ]);
  expect(await lab.client.pauses({ agent: lab.name })).toEqual([]);
  expect((await post({ force: 'on' })).status).toBe(303);
  expect(await lab.client.pauses({ agent: lab.name })).toMatchObject([{ by }]);
});

describe.concurrent('only resume lifts a pause', () => {
  test('and does so for good, even for a worker that was about to reopen it', async ({ lab }) => {
    await lab.client.pause(lab.name, { by, force: true });
    await recordOf(lab).terminate('batch');
    let resuming = null;
    const resumeFirst = (context) => ({
      inbound: {
        execute(input, next) {
          const service = context.client.workflowService;
          const workflowService = Object.create(service, {
            startWorkflowExecution: {
              async value(request) {
                resuming ??= lab.client.resume(lab.name, { by: 'Bob' });
                await resuming;
                return service.startWorkflowExecution(request);
              },
            },
          });
          const value = Object.create(context.client, { workflowService: { value: workflowService } });
          Object.defineProperty(context, 'client', { value });
          return next(input);
        },
      },
    });
    await lab.worker({ replies: turns(order(1)), options: { interceptors: { activity: [resumeFirst] } } });
    const run = await lab.start();
    await until(() => checksOf(lab, run.id).then((checks) => checks > 0 || lab.ran.length > 0));
    expect(resuming).not.toBeNull();
    expect(await lab.client.pauses({ agent: lab.name })).toEqual([]);
    expect((await run.result()).effects).toEqual([order(1)]);
  });
});

import fc from 'fast-check';
import { scriptedModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import { agentOf, test, until } from '../support/lab.js';
import {
  extra,
  hooks,
  RULES,
  SEED,
  scenario,
  scriptOf,
  simulated,
  wasDispatched,
  world,
} from '../support/scenarios.js';
import { callsOf } from '../support/shop.js';

test('the workflow, simulate and a back-test agree on every call, across a deploy and rollovers', async ({ lab }) => {
  const params = { max: 30, others: RULES.filter((rule) => rule !== 'throws'), place: 4, onVeto: 'continue' };
  const agent = agentOf({ name: lab.name, hooks, extra, params });
  const scenarios = fc.sample(scenario, { seed: SEED, numRuns: 12 });
  const worlds = scenarios.map((given) => world(given, params));
  const worldOf = (id) => worlds[Number(id.split('/')[1])];
  const toolOf = (name) => (args, context) => worldOf(context.workflowId).tools[name](args, context);
  const models = scenarios.map((given) => scriptedModel(scriptOf(given)));
  const setup = {
    ...{ hooks, extra, params },
    tools: { order: toolOf('order'), pay: toolOf('pay'), look: toolOf('look') },
    model: { ...models[0], complete: (request) => models[Number(request.name)].complete(request) },
    onApprovalRequest(request) {
      const { approve, deny } = worldOf(request.run).answer(request);
      return approve ? lab.client.approve(request.id, approve) : lab.client.deny(request.id, deny);
    },
  };

  await lab.worker(setup);
  const ids = scenarios.map((_, index) => `${lab.name}/${index}`);
  const start = (id, index) =>
    lab.start({
      id,
      model: `${index}`,
      context: { key: id },
      idle: '1h',
      rollover: index % 2 === 0 && { afterEvents: 20 },
    });
  await Promise.all(ids.map(async (id, index) => (await start(id, index)).answer()));
  await lab.deploy(setup);
  await Promise.all(ids.map((id) => lab.client.send(id, 'More.')));

  const gist = ({ tool, args, status, result, hooks }) => ({
    tool,
    args,
    status,
    result,
    hooks: hooks.map(({ by, verdict }) => `${by} ${verdict}`),
  });
  const verdicts = new Set();
  let withAll = 0;
  for (const [index, id] of ids.entries()) {
    const trace = await lab.client.trace(id);
    const calls = callsOf(trace);
    if (trace.executions > 1 && trace.summaries.some(({ text }) => text) && trace.delegations.length > 0) withAll++;
    const { tools, answer } = world(scenarios[index], params);
    expect(calls.map(gist)).toEqual(
      (await simulated(agent, scenarios[index], { tools, answer })).calls
        .filter(({ tool }) => tool !== 'helper')
        .map(gist),
    );
    expect(worlds[index].state).toMatchObject({ breaches: [], writes: calls.filter(wasDispatched).length });
    for (const { verdict } of calls.flatMap((call) => call.hooks)) verdicts.add(verdict);
  }
  await until(async () => (await lab.client.backtest(agent)).runs === ids.length);
  expect((await lab.client.backtest(agent)).changes).toEqual([]);
  expect(withAll).toBeGreaterThan(0);
  expect([...verdicts].sort()).toEqual(['allow', 'ask', 'lock', 'note', 'replace', 'reserve', 'veto']);
});

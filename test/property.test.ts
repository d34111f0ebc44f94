import fc from 'fast-check';
import { simulate } from 'loop-veto/testing';
import { scriptedModel, ToolError } from 'loop-veto/worker';
import { expect } from 'vitest';
import { agentOf, test, until } from './support/lab.js';
import { complaintAbout } from './support/provider.js';
import { callsOf } from './support/shop.js';

const SEED = 20_260_101;

const call = fc.record({
  tool: fc.constantFrom('order', 'order', 'order', 'pay', 'look', 'look', 'nothing'),
  args: fc.record({
    quantity: fc.oneof({ weight: 9, arbitrary: fc.integer({ min: -1, max: 9 }) }, fc.constant('two')),
  }),
});
const exchange = fc
  .array(fc.record({ calls: fc.array(call, { minLength: 1, maxLength: 4 }) }), { minLength: 1, maxLength: 3 })
  .map((replies) => [...replies, 'Done.']);
const policy = fc.record({
  max: fc.integer({ min: 0, max: 30 }),
  others: fc.shuffledSubarray(['double', 'round', 'no_sevens', 'withhold', 'short_replies', 'throws']),
  place: fc.nat(6),
  onVeto: fc.constantFrom('continue', 'continue', 'continue', 'stop'),
});
const scenario = fc.record({
  exchanges: fc.tuple(exchange, exchange),
  policies: fc.tuple(policy, policy),
  faults: fc.array(fc.constantFrom('none', 'none', 'none', 'refuses', 'acts, then throws', 'throws'), {
    minLength: 5,
    maxLength: 5,
  }),
});

function hooks(lv, { max, others, place }) {
  const all = {
    double: { pre: ({ args }) => (args.quantity < 3 ? lv.replace({ quantity: args.quantity * 2 }) : undefined) },
    round: { pre: ({ args }) => lv.replace({ quantity: args.quantity + (args.quantity > 7 ? args.quantity % 2 : 0) }) },
    no_sevens: { pre: ({ args }) => (args.quantity === 7 ? lv.veto('seven') : lv.note('fine')) },
    withhold: { post: ({ args }) => (args.quantity === 5 ? lv.veto('five') : undefined) },
    short_replies: { reply: ({ calls }) => (calls.length > 3 ? lv.veto('long') : undefined) },
    throws: { pre: ({ args }, run) => (args.quantity === 6 && run.turn > 2 ? null.field : undefined) },
  };
  const budget = lv.budget({ name: 'limit', tool: ['order', 'pay'], amount: (args) => args.quantity, max });
  return others.map((name) => ({ name, ...all[name] })).toSpliced(place, 0, budget);
}
const extra = (_lv, shop, { onVeto }) => ({ ...shop, onVeto });

/** The world outside. It notes each real effect, and each breach of a promise. */
function world({ faults, policies }) {
  const state = { max: policies[0].max, spent: 0, breaches: [] };
  const [acted, tried] = [new Set(), []];
  const spend = ({ quantity }, { idempotencyKey, effect }) => {
    if (effect === 'write' && tried.includes(idempotencyKey)) state.breaches.push('a write ran twice');
    const fault = faults[tried.push(idempotencyKey) % faults.length];
    if (fault === 'refuses') throw new ToolError('no');
    if (fault !== 'throws' && !acted.has(idempotencyKey)) {
      acted.add(idempotencyKey);
      state.spent += quantity;
      if (state.spent > state.max || quantity < 0) state.breaches.push(`spent ${state.spent} of ${state.max}`);
    }
    if (fault !== 'none') throw new Error('lost');
  };
  return { state, tools: { order: spend, pay: spend, look: () => 'seen' } };
}

test('the promises hold for random replies, hooks, faults and policy changes', () =>
  fc.assert(
    fc.asyncProperty(scenario, fc.nat(6), async (given, changeAfter) => {
      const { state, tools } = world(given);
      const [first, second] = given.policies.map((params) => agentOf({ hooks, extra, params }));
      const agent = { ...first };
      // The policy changes while a tool is running, as in a deploy.
      let calls = 0;
      const deploying = (tool) => async (args, context) => {
        try {
          return tool(args, context);
        } finally {
          if (calls++ === changeAfter) {
            state.max = given.policies[1].max;
            Object.assign(agent, second);
          }
        }
      };
      const fakes = Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, deploying(tool)]));
      const run = await simulate(agent, { replies: given.exchanges.flat(), followUps: ['More.'], tools: fakes }).catch(
        (error) => error,
      );
      expect(state.breaches).toEqual([]);
      expect(['no_tool_calls', 'vetoed', 'HookError']).toContain(run.type ?? run.ended);
      if (run.transcript) expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
    }),
    { seed: SEED, numRuns: 500 },
  ));

test('they hold on a real server, across a deploy, and a back-test agrees with the run', async ({ lab }) => {
  const [before, after] = fc
    .sample(policy, { seed: SEED, numRuns: 2 })
    .map((params, index) => ({ ...params, max: [20, 14][index], onVeto: 'continue' }));
  const scenarios = fc
    .sample(scenario, { seed: SEED, numRuns: 25 })
    .map((given) => ({ ...given, ...world({ ...given, policies: [before] }) }));
  const of = (id) => scenarios[Number(id.split('/')[1])];
  const tools = Object.fromEntries(
    ['order', 'pay', 'look'].map((name) => [
      name,
      (args, context) => of(context.workflowId).tools[name](args, context),
    ]),
  );
  const models = scenarios.map(({ exchanges }) => scriptedModel(exchanges.flat()));
  const model = { ...models[0], complete: (request) => models[Number(request.name)].complete(request) };

  await lab.worker({ hooks, extra, params: before, tools, model });
  const runs = await Promise.all(
    scenarios.map((_, index) => lab.start({ id: `${lab.name}/${index}`, model: `${index}`, idle: '1h' })),
  );
  await Promise.allSettled(runs.map((run) => run.answer()));
  await until(
    async () =>
      (await lab.client.backtest(agentOf({ name: lab.name, hooks, extra, params: before }))).runs === runs.length,
  );
  expect((await lab.client.backtest(agentOf({ name: lab.name, hooks, extra, params: before }))).changes).toEqual([]);

  await lab.deploy({ hooks, extra, params: after, tools, model });
  for (const { state } of scenarios) state.max = after.max;
  await Promise.allSettled(runs.map(({ id }) => lab.client.send(id, 'More.').then(() => lab.client.cancel(id))));
  await Promise.allSettled(runs.map((run) => run.result()));
  for (const { id } of runs) {
    const trace = await lab.client.trace(id);
    expect(of(id).state.breaches).toEqual([]);
    expect(['cancelled', 'HookError']).toContain(trace.error ?? trace.ended);
    expect(complaintAbout(trace)).toBeUndefined();
    expect(trace.messages.filter(({ role }) => role === 'tool')).toHaveLength(callsOf(trace).length);
  }
  expect(scenarios.filter(({ state }) => state.spent > 0).length).toBeGreaterThan(10);
});

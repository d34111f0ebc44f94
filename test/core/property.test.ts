import fc from 'fast-check';
import { SharedBudgets, simulate } from 'loop-veto/testing';
import { scriptedModel, ToolError } from 'loop-veto/worker';
import { expect } from 'vitest';
import { agentOf, test, until } from '../support/lab.js';
import { complaintAbout } from '../support/provider.js';
import { callsOf } from '../support/shop.js';

const SEED = 20_260_101;
const SHARED_MAX = 25;
const RULES = ['double', 'round', 'no_sevens', 'withhold', 'short_replies', 'throws', 'asks', 'reads', 'locks'];

const call = fc.record({
  tool: fc.constantFrom('order', 'order', 'order', 'pay', 'look', 'look', 'nothing'),
  args: fc.record({
    quantity: fc.oneof({ weight: 9, arbitrary: fc.integer({ min: -1, max: 9 }) }, fc.constant('two')),
  }),
});
const replies = fc
  .array(fc.record({ calls: fc.array(call, { minLength: 1, maxLength: 4 }) }), { minLength: 1, maxLength: 3 })
  .map((made) => [...made, 'Done.']);
/** The reply that gives a task holds nothing else, so no rule vetoes it and the script stays in step. */
const delegated = replies.map((made) => [{ calls: [{ tool: 'helper', args: { task: 'Help.' } }] }, ...made, 'Done.']);
const exchange = fc.oneof({ weight: 2, arbitrary: replies }, delegated);
const scriptOf = ({ exchanges }) => [...exchanges.flat(), { asked: 'Summarise', text: 'Much.' }];
const policy = fc.record({
  max: fc.integer({ min: 0, max: 40 }),
  others: fc.shuffledSubarray(RULES),
  place: fc.nat(RULES.length),
  onVeto: fc.constantFrom('continue', 'continue', 'continue', 'stop'),
});
const fiveOf = (...values) => fc.array(fc.constantFrom(...values), { minLength: 5, maxLength: 5 });
const scenario = fc.record({
  exchanges: fc.tuple(exchange, exchange),
  policies: fc.tuple(policy, policy),
  faults: fiveOf('none', 'none', 'none', 'refuses', 'acts, then throws', 'throws'),
  answers: fiveOf('approves', 'approves', 'denies', 1, 9),
});

function hooks(lv, { max, others, place }) {
  const spends = (tool) => tool === 'order' || tool === 'pay';
  const all = {
    double: {
      pre: ({ args }) => (args.quantity < 3 ? lv.replace({ quantity: args.quantity * 2 }, { once: true }) : undefined),
    },
    round: { pre: ({ args }) => lv.replace({ quantity: args.quantity + (args.quantity > 7 ? args.quantity % 2 : 0) }) },
    no_sevens: { pre: ({ args }) => (args.quantity === 7 ? lv.veto('seven') : lv.note('fine')) },
    withhold: { post: ({ args }) => (args.quantity === 5 ? lv.veto('five') : undefined) },
    short_replies: { reply: ({ calls }) => (calls.length > 3 ? lv.veto('long') : undefined) },
    throws: { pre: ({ args }, run) => (args.quantity === 6 && run.turn > 2 ? null.field : undefined) },
    asks: { pre: ({ tool, args }) => (spends(tool) && args.quantity > 3 ? lv.ask('large') : undefined) },
    reads: {
      pre: ({ tool, args }, run) => (tool === 'pay' && run.read('look', args) === 3 ? lv.veto('three') : undefined),
    },
    locks: {
      pre: ({ tool }, run) =>
        tool === 'order' ? lv.lock({ key: `${run.context.key} ${run.calls.length}` }) : undefined,
    },
  };
  const spending = { tool: ['order', 'pay'], amount: (args) => args.quantity };
  const shared = lv.budget({ name: 'shared', ...spending, max: 25, per: ({ key }) => key, window: '7d' });
  const own = lv.budget({ name: 'limit', ...spending, max });
  return [...others.map((name) => ({ name, ...all[name] })).toSpliced(place, 0, own), shared];
}
const extra = ({ z }, shop, { onVeto }) => ({
  ...shop,
  onVeto,
  context: z.object({ key: z.string() }),
  compact: { afterTokens: 150 },
  subagents: { helper: { description: 'Helps.', instructions: 'Help.', tools: ['order', 'pay', 'look'] } },
});

/** The world outside. It notes each real effect, and each breach of a promise. Its faults depend only on a call. */
function world({ faults, answers }, policy) {
  const state = { policy, spent: 0, writes: 0, breaches: [] };
  const [acted, lost, approved] = [new Set(), new Set(), []];
  const breach = (happened, what) => happened && state.breaches.push(what);

  function spend({ quantity }, { idempotencyKey, effect }) {
    const fault = faults.at(quantity % faults.length);
    if (effect === 'write') {
      state.writes++;
      breach(lost.has(quantity), 'a write whose outcome was lost ran again');
      breach(
        state.policy.others.includes('asks') && quantity > 3 && approved.pop() !== quantity,
        'a write was not approved',
      );
      if (fault.endsWith('throws')) lost.add(quantity);
    }
    if (fault === 'refuses') throw new ToolError('no');
    if (fault !== 'throws' && !acted.has(idempotencyKey)) {
      acted.add(idempotencyKey);
      state.spent += quantity;
      breach(state.spent > state.policy.max || quantity < 0, `spent ${state.spent} of ${state.policy.max}`);
    }
    if (fault !== 'none') throw new Error('lost');
  }

  function answer({ id, args }) {
    const given = answers[Number(id.split('#')[1]) % answers.length];
    if (given === 'denies') return { deny: { by: 'Ada' } };
    approved.push(given === 'approves' ? args.quantity : given);
    return { approve: { by: 'Ada', args: { quantity: approved.at(-1) } } };
  }
  return { state, answer, tools: { order: spend, pay: spend, look: ({ quantity }) => quantity } };
}

const wasDispatched = ({ tool, status }) => tool === 'order' && ['done', 'failed', 'unknown'].includes(status);
const simulated = (agent, given, { state, ...options }) =>
  simulate(agent, { replies: scriptOf(given), followUps: ['More.'], context: { key: 'all' }, ...options }).catch(
    (error) => error,
  );

test('the promises hold for random replies, hooks, answers, faults and policy changes', () =>
  fc.assert(
    fc.asyncProperty(scenario, fc.nat(6), async (given, changeAfter) => {
      const budgets = new SharedBudgets();
      let spent = 0;
      // Two runs draw on the shared budget.
      for (const policies of [given.policies, given.policies.toReversed()]) {
        const { state, tools, answer } = world(given, policies[0]);
        const [first, second] = policies.map((params) => agentOf({ hooks, extra, params }));
        const agent = { ...first };
        // The policy changes while a write is running, as in a deploy.
        let writes = 0;
        const deploying = (tool) => async (args, context) => {
          try {
            return tool(args, context);
          } finally {
            if (writes++ === changeAfter) {
              state.policy = policies[1];
              Object.assign(agent, second);
            }
          }
        };
        const fakes = { ...tools, order: deploying(tools.order), pay: deploying(tools.pay) };
        const run = await simulated(agent, given, { tools: fakes, answer, budgets });
        spent += state.spent;
        expect(state.breaches).toEqual([]);
        expect(spent).toBeLessThanOrEqual(SHARED_MAX);
        expect(['no_tool_calls', 'vetoed', 'HookError']).toContain(run.type ?? run.ended);
        if (!run.calls) continue;
        expect(run.calls.filter(wasDispatched)).toHaveLength(state.writes);
        expect(complaintAbout({ messages: run.transcript })).toBeUndefined();
      }
    }),
    { seed: SEED, numRuns: 300 },
  ));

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

import { traceToText } from 'loop-veto/client';
import { describe, expect } from 'vitest';
import { agentOf, test, until } from '../support/lab.js';
import { askFirst, callsOf, order, turns } from '../support/shop.js';

const asking = (lv, terms) => [lv.approval({ name: 'ask', tool: 'order', ...terms })];
const TWO = { from: ['finance', 'owner'], count: 2 };
const finance = (by, more) => ({ by, roles: ['finance'], ...more });
const codeOf = (answer) =>
  answer.then(
    () => 'taken',
    ({ code }) => code,
  );

async function waiting(lab, setup, options) {
  await lab.worker({ hooks: asking, replies: turns(order(20)), ...setup });
  const run = await lab.start({ user: 'Uma', ...options });
  return { ...run, request: (await lab.event(run.id, 'approval')).request };
}
const listed = (lab, isWanted) => until(async () => (await lab.client.approvals({ agent: lab.name })).find(isWanted));

describe.concurrent('who may answer', () => {
  test('two different people with the role approve, and never the requester', async ({ lab }) => {
    const { id, request, result } = await waiting(lab, { params: TWO });
    expect(request).toMatchObject({ ...TWO, user: 'Uma' });
    const codes = [];
    for (const approval of [
      finance(' uma'),
      { by: 'Ann' },
      { by: 'Ann', roles: ['sales'] },
      finance('Ann'),
      finance('ann '),
    ])
      codes.push(await codeOf(lab.client.approve(request.id, approval)));
    expect(codes).toEqual(['forbidden', 'forbidden', 'forbidden', 'taken', 'forbidden']);
    await listed(lab, ({ approvedBy }) => String(approvedBy) === 'Ann');
    expect(lab.ran).toEqual([]);

    await lab.deploy({ hooks: asking, params: TWO, replies: turns(order(20)) });
    await lab.client.approve(request.id, { by: 'Bo', roles: ['owner'] });
    await result();
    expect(lab.ran).toMatchObject([{ quantity: 20, approvedBy: ['Ann', 'Bo'], user: 'Uma' }]);
    const trace = await lab.client.trace(id);
    expect(traceToText(trace)).toMatch(
      /for 2 people with the role finance or owner: approved by Ann \(finance\) at \S+; approved by Bo/,
    );
    expect((await lab.client.backtest(agentOf({ name: lab.name, hooks: asking, params: TWO }))).changes).toEqual([]);
    const stricter = agentOf({ name: lab.name, hooks: asking, params: { from: 'finance', count: 2 } });
    await until(async () => (await lab.client.backtest(stricter)).runs > 0);
    expect((await lab.client.backtest(stricter)).changes).toMatchObject([
      { reason: 'needs approval by 2 people with the role finance' },
    ]);
  });

  test('an edit voids the approvals before it, and is a new request', async ({ lab }) => {
    const { id, request, result } = await waiting(lab, { params: TWO });
    await lab.client.approve(request.id, finance('Ann'));
    await lab.client.approve(request.id, finance('Bo', { args: { quantity: 30 } }));
    const { request: next } = await lab.event(id, 'approval', 2);
    expect(next).toMatchObject({ args: { quantity: 30 }, approvedBy: ['Bo'] });
    expect(await codeOf(lab.client.approve(request.id, finance('Cy')))).toBe('closed');
    expect(await codeOf(lab.client.approve(next.id, finance('Bo')))).toBe('forbidden');
    await lab.client.approve(next.id, finance('Ann'));
    await result();
    expect(lab.ran).toMatchObject([{ quantity: 30, approvedBy: ['Bo', 'Ann'] }]);
  });

  test('one denial ends it, from somebody with the role or from the user', async ({ lab }) => {
    const closed = [];
    const { request, result } = await waiting(lab, { params: TWO, onApprovalClosed: (each) => void closed.push(each) });
    await lab.client.approve(request.id, finance('Ann'));
    expect(await codeOf(lab.client.deny(request.id, { by: 'Cy' }))).toBe('forbidden');
    await lab.client.deny(request.id, { by: 'Uma' });
    expect((await result()).vetoes).toMatchObject([{ reason: 'denied by Uma' }]);
    expect([lab.ran, closed]).toMatchObject([[], [{ request: { id: request.id }, outcome: 'withdrawn', by: 'Uma' }]]);
  });

  test("a request from 'user' is the user's alone, and is a veto in a run that has none", async ({ lab }) => {
    const { request, result } = await waiting(lab, { params: { from: 'user' } });
    expect(await codeOf(lab.client.approve(request.id, { by: 'Ann', roles: ['user'] }))).toBe('forbidden');
    await lab.client.approve(request.id, { by: 'Uma' });
    expect((await result()).effects).toHaveLength(1);
    expect(await (await lab.start()).result()).toMatchObject({
      effects: [],
      vetoes: [{ reason: expect.stringContaining('no `user`') }],
    });
  });

  test('a deploy that asks for more people asks again', async ({ lab }) => {
    const { id, request } = await waiting(lab, {});
    await lab.deploy({ hooks: asking, params: TWO, replies: turns(order(20)) });
    await lab.client.approve(request.id, { by: 'Ann' });
    expect((await lab.event(id, 'approval', 2)).request).toMatchObject(TWO);
    expect(lab.ran).toEqual([]);
  });

  test('a newer message shows in the request, and refuses an approval that did not see it', async ({ lab }) => {
    const replies = [{ calls: [order(20)] }, 'Understood.', 'Ordered.'];
    const { id, request } = await waiting(lab, { replies }, { idle: '1h', rollover: { afterEvents: 20 } });
    await lab.client.send(id, 'Never mind.');
    expect(await codeOf(lab.client.approve(request.id, { by: 'Ann', seen: request.message }))).toBe('stale');
    const { message } = await listed(lab, ({ lastMessage }) => lastMessage === 'Never mind.');
    await lab.client.approve(request.id, { by: 'Ann', seen: message });
    await until(() => lab.ran.length === 1);
  });
});

describe.concurrent("a conversation's user", () => {
  const extra = ({ z }, shop) => ({ ...shop, context: z.object({ tier: z.string() }) });
  const hooks = (lv) => [{ name: 'sees', pre: (_call, run) => lv.note(`${run.user} ${run.context.tier}`) }];
  const setup = { extra, hooks, replies: [...turns(order(1)), ...turns(order(2)), ...turns(order(3))] };
  const say = (lab, user, tier) =>
    lab.client.chat(lab.name, { id: lab.name, message: 'Go.', user, context: { tier }, rollover: { afterEvents: 20 } });
  const notesOf = async (lab) => callsOf(await lab.client.trace(lab.name)).map((call) => call.hooks[0].note);

  test('can bring a new context, and nobody else can write', async ({ lab }) => {
    await lab.worker(setup);
    await say(lab, 'Uma', 'basic');
    expect([await codeOf(say(lab, 'Eve', 'basic')), await codeOf(say(lab, undefined, 'gold'))]).toEqual([
      'forbidden',
      'other_context',
    ]);
    await expect(say(lab, 'Uma', 5)).rejects.toThrow('The context does not fit');
    await say(lab, 'Uma', 'gold');
    await say(lab, 'Uma', 'basic');
    expect(await notesOf(lab)).toEqual(['Uma basic', 'Uma gold', 'Uma basic']);
    expect(lab.ran.map(({ context }) => context.tier)).toEqual(['basic', 'gold', 'basic']);
  });

  test('is the first who writes to one that has none', async ({ lab }) => {
    await lab.worker(setup);
    await say(lab, undefined, 'basic');
    await say(lab, 'Uma', 'basic');
    expect(await codeOf(say(lab, 'Eve', 'basic'))).toBe('forbidden');
    expect(await notesOf(lab)).toEqual(['undefined basic', 'Uma basic']);
  });
});

describe.concurrent('several requests', () => {
  const largeOnes = (lv) => [
    lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 50 }),
    lv.approval({ name: 'ask', tool: 'order', when: (args) => args.quantity >= 10 }),
  ];
  const allOf = (lab, count) =>
    until(async () => {
      const requests = await lab.client.approvals({ agent: lab.name });
      return requests.length === count && requests.sort((a, b) => a.args.quantity - b.args.quantity);
    });

  test('of one reply wait together, and each is judged as the run stands when it is answered', async ({ lab }) => {
    const [told, closed] = [[], []];
    const callbacks = {
      onApprovalRequest: ({ id }) => void told.push(id),
      onApprovalClosed: ({ outcome }) => void closed.push(outcome),
    };
    await lab.worker({ hooks: largeOnes, replies: turns([order(20), order(1), order(25), order(26)]), ...callbacks });
    const { id, result } = await lab.start();
    const [first, second, third] = await allOf(lab, 3);
    expect(lab.ran).toEqual([]);
    await lab.client.approve(third.id, { by: 'Ann' });
    await until(() => lab.ran.length === 1);
    await lab.client.approve(second.id, { by: 'Ann' });
    await lab.client.approve(first.id, { by: 'Ann' });
    expect((await result()).vetoes).toMatchObject([{ by: 'limit' }]);
    // The small order needs no approval, but it does not overtake the request before it.
    expect(lab.quantities).toEqual([26, 20, 1]);
    expect([told.sort(), closed]).toEqual([[1, 2, 3].map((number) => `${id}#${number}`), Array(3).fill('approved')]);
  });

  test('of several messages outlive rollovers, and an answer to an old one does not wait for a new one', async ({
    lab,
  }) => {
    const replies = [{ calls: [order(10), order(11)] }, { calls: [order(12)] }, ...Array(3).fill('Noted.')];
    await lab.worker({ hooks: largeOnes, replies });
    const { id, answer } = await lab.start({ idle: '1h', rollover: { afterEvents: 20 } });
    await allOf(lab, 2);
    const second = lab.client.send(id, 'One more.');
    const requests = await allOf(lab, 3);
    await lab.client.approve(requests[0].id, { by: 'Ann' });
    expect([(await answer()).ended, (await second).ended]).toEqual(['waiting', 'waiting']);
    await until(() => lab.ran.length === 1);
    await Promise.all([
      lab.client.deny(requests[1].id, { by: 'Ann' }),
      lab.client.approve(requests[2].id, { by: 'Ann' }),
    ]);
    await lab.event(id, 'answer', 3);
    expect(lab.quantities).toEqual([10, 12]);
    expect((await lab.client.trace(id)).executions).toBeGreaterThan(1);
  });

  test('are all listed whole when they are too large for a memo, up to the limit', async ({ lab }) => {
    const extra = ({ z }, shop) => ({
      ...shop,
      tools: { order: { description: 'Order.', input: z.object({ quantity: z.number(), note: z.string() }) } },
    });
    const calls = Array.from({ length: 51 }, (_, quantity) => ({
      tool: 'order',
      args: { quantity, note: 'x'.repeat(1000) },
    }));
    const closed = [];
    await lab.worker({
      hooks: askFirst,
      extra,
      replies: turns(calls),
      onApprovalClosed: ({ outcome }) => void closed.push(outcome),
    });
    const { id, result } = await lab.start();
    expect((await allOf(lab, 50)).map(({ args }) => args)).toEqual(calls.slice(0, 50).map(({ args }) => args));
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled' });
    expect(closed).toEqual(Array(50).fill('withdrawn'));
  });

  test("a sub-agent's request leaves the chat able to hear", async ({ lab }) => {
    const extra = (_lv, shop) => ({
      ...shop,
      subagents: { clerk: { description: 'Helps.', instructions: 'Help.', tools: ['order'] } },
    });
    const replies = [
      { calls: [{ tool: 'clerk', args: { task: 'Order.' } }] },
      { calls: [order(20)] },
      'It waits.',
      'Ordered.',
    ];
    const { id, request } = await waiting(lab, { extra, replies }, { idle: '1h' });
    expect(await lab.client.send(id, 'Any news?')).toMatchObject({ output: 'It waits.' });
    await lab.client.approve(request.id, { by: 'Ann' });
    expect((await lab.event(id, 'answer', 2)).result).toMatchObject({ output: 'Ordered.', effects: [order(20)] });
  });

  test('one that runs out is reported, and the others stay', async ({ lab }) => {
    const hooks = (lv) => [
      { name: 'ask', pre: ({ args }) => lv.ask('Sure?', { timeout: args.quantity === 2 ? '1s' : '1h' }) },
    ];
    const closed = [];
    await lab.worker({
      hooks,
      replies: turns([order(1), order(2)]),
      onApprovalClosed: (each) => void closed.push(each),
    });
    const { id, result } = await lab.start();
    await until(() => closed.length > 0);
    expect(closed).toMatchObject([{ request: { args: { quantity: 2 } }, outcome: 'expired', by: null }]);
    await lab.client.approve(`${id}#1`, { by: 'Ann' });
    expect((await result()).effects).toEqual([order(1)]);
  });
});

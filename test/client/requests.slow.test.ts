// What the client tells of requests for approval, while they wait and after.
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { all, rollover, upTo } from '../support/long-runs.js';
import { askFirst, order, turns } from '../support/shop.js';

const at = expect.stringMatching(/^\d{4}-/);
const twoPeople = (lv) => [lv.approval({ name: 'ask', tool: 'order', from: 'finance', count: 2 })];
const askAndLimit = (lv) => [
  lv.approval({ name: 'ask', tool: 'order' }),
  lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 10 }),
];
const requestOf = async (lab, id, nth) => (await lab.event(id, 'approval', nth)).request;
const closed = (message) => ({ code: 'closed', message: expect.stringMatching(message) });

describe.concurrent('request', () => {
  test('shows each answer, and the request that follows an edit', async ({ lab }) => {
    await lab.worker({ hooks: twoPeople, replies: turns(order(8)) });
    const { id, result } = await lab.start();
    const [request, roles] = [await requestOf(lab, id), ['finance']];
    expect(await lab.client.request(request.id)).toEqual({
      request,
      state: 'waiting',
      answers: [],
      call: { status: 'waiting' },
    });
    await lab.client.approve(request.id, { by: 'Ann', roles });
    expect(await lab.client.request(request.id)).toMatchObject({ state: 'waiting', request: { approvedBy: ['Ann'] } });
    await lab.client.approve(request.id, { by: 'Bo', roles, args: { quantity: 4 } });
    const next = await requestOf(lab, id, 2);
    await expect(lab.client.deny(request.id, { by: 'Cy', roles })).rejects.toMatchObject(
      closed(/approved by Ann at .* approved by Bo at .* with other arguments. A further request .*#2/),
    );
    await lab.client.approve(next.id, { by: 'Ann', roles });
    await result();
    await lab.close();
    expect(await lab.client.request(request.id)).toMatchObject({
      state: 'approved',
      answers: [
        { by: 'Ann', at, answer: 'approved' },
        { by: 'Bo', at, answer: 'approved', args: { quantity: 4 } },
      ],
      call: { status: 'done', next: next.id },
    });
    await expect(lab.client.request(`${id}#3`)).rejects.toMatchObject({ code: 'not_found' });
  });

  test('tells an approval that a rule then vetoed from one that ran, and lists show all that wait', async ({ lab }) => {
    await lab.worker({ hooks: askAndLimit, replies: turns([order(6), order(7), order(8)]) });
    const { id, result } = await lab.start();
    const ids = upTo(3).map((number) => `${id}#${number}`);
    await until(async () => (await all(lab.client.runs({ agent: lab.name })))[0]?.requests.length === 3);
    expect((await lab.client.approvals({ agent: lab.name })).map((each) => each.id)).toEqual(ids);
    await lab.client.approve(ids[0], { by: 'Ann' });
    await lab.client.deny(ids[2], { by: 'Bo', reason: 'too many' });
    await lab.client.approve(ids[1], { by: 'Ann' });
    await result();
    expect(await Promise.all(ids.map((each) => lab.client.request(each)))).toMatchObject([
      { state: 'approved', call: { status: 'done' } },
      { state: 'approved', call: { status: 'vetoed', veto: { by: 'limit' } } },
      { state: 'denied', answers: [{ by: 'Bo', answer: 'denied', reason: 'too many' }], call: { status: 'vetoed' } },
    ]);
    await expect(lab.client.deny(ids[1], { by: 'Cy' })).rejects.toMatchObject(
      closed(/by Ann at .* then vetoed by limit/),
    );
    await expect(lab.client.approve(ids[2], { by: 'Cy' })).rejects.toMatchObject(closed(/denied by Bo at .*too many/));
  });

  test('knows an answer that a busy run has accepted but not yet acted on', async ({ lab }) => {
    const slow = gate();
    await lab.worker({ hooks: askFirst, tools: { order: () => slow }, replies: turns([order(1), order(2), order(3)]) });
    const { id, result } = await lab.start();
    await requestOf(lab, id, 3);
    await lab.client.approve(`${id}#1`, { by: 'Ann' });
    await until(() => lab.ran.length === 1);
    try {
      await lab.client.approve(`${id}#2`, { by: 'Bo' });
      await lab.client.deny(`${id}#3`, { by: 'Cy' });
      expect(await lab.client.request(`${id}#2`)).toMatchObject({ state: 'approved', call: { status: 'pending' } });
      await expect(lab.client.approve(`${id}#3`, { by: 'Di' })).rejects.toMatchObject(closed(/denied by Cy at/));
    } finally {
      slow.open('ok');
    }
    expect((await result()).effects).toHaveLength(2);
  });

  test.for([
    ['expired', { timeout: 200 }, () => {}],
    ['withdrawn', {}, (lab, id) => lab.client.cancel(id)],
    ['withdrawn', {}, (lab, id) => lab.temporal.workflow.getHandle(id).terminate()],
  ])('that nobody answered is %s', async ([state, params, end], { lab }) => {
    await lab.worker({ hooks: askFirst, params, replies: turns(order(8)) });
    const { id, result } = await lab.start();
    const request = await requestOf(lab, id);
    await end(lab, id);
    await result().catch(() => {});
    expect(await lab.client.request(request.id)).toMatchObject({ state, answers: [] });
    await expect(lab.client.approve(request.id, { by: 'Ann' })).rejects.toMatchObject(closed(/expire|withdrawn/));
  });

  test('is found in an earlier execution', async ({ lab }) => {
    await lab.worker({ hooks: askFirst, replies: turns(...upTo(4).map(order)) });
    const { id, result } = await lab.start({ rollover });
    for (const nth of upTo(4)) await lab.client.approve((await requestOf(lab, id, nth)).id, { by: `Person ${nth}` });
    await result();
    for (const nth of upTo(4)) {
      expect(await lab.client.request(`${id}#${nth}`)).toMatchObject({
        request: { args: { quantity: nth } },
        answers: [{ by: `Person ${nth}` }],
        call: { status: 'done' },
      });
    }
  });
});

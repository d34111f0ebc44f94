import { describe, expect } from 'vitest';
import { gate, labTest, until } from '../support/lab.js';
import { askFirst, callsOf, limit, order, statuses, turns } from '../support/shop.js';

// Nothing here may depend on a search attribute.
const test = labTest(() => ({ namespace: 'bare' }));

const askAndLimit = (lv, { max }) => [
  lv.approval({ name: 'ask', tool: 'order', reason: 'orders need a look' }),
  lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max }),
];

async function waiting(lab, setup, options) {
  await lab.worker({ hooks: askFirst, ...setup });
  const run = await lab.start(options);
  return { ...run, request: (await lab.event(run.id, 'approval')).request };
}

describe.concurrent('an approval', () => {
  test('is listed with no worker, and the trace shows who gave it and when', async ({ lab }) => {
    const told = [];
    const setup = {
      hooks: askAndLimit,
      params: { max: 12 },
      replies: turns(order(8)),
      onApprovalRequest: (request) => told.push(request),
    };
    const { id, result, request } = await waiting(lab, setup);
    await until(() => told.length > 0);
    await lab.close();
    expect(request).toMatchObject({ id: `${id}#1`, run: id, ...order(8), reason: 'orders need a look' });
    expect([await until(async () => (await lab.client.approvals({ agent: lab.name }))[0]), ...told]).toEqual([
      request,
      request,
    ]);

    await lab.worker(setup);
    await lab.client.approve(request.id, { by: 'Ada' });
    expect((await result()).effects).toEqual([order(8)]);
    expect(await lab.client.approvals({ agent: lab.name })).toEqual([]);
    expect(callsOf(await lab.client.trace(id))[0].approvals).toMatchObject([
      { rule: 'ask', answer: { outcome: 'approved', by: 'Ada' }, answeredAt: expect.stringMatching(/^\d{4}-/) },
    ]);
  });

  test('that is denied is a veto, though the callback failed', async ({ lab }) => {
    const onApprovalRequest = () => Promise.reject(new Error('chat is down'));
    const { result, request } = await waiting(lab, { replies: turns(order(8)), onApprovalRequest }, { onVeto: 'stop' });
    await lab.client.deny(request.id, { by: 'Ada', reason: 'too many' });
    expect(await result()).toMatchObject({
      ended: 'vetoed',
      vetoes: [{ by: 'ask', reason: 'denied by Ada: too many' }],
      effects: [],
    });
    await expect(lab.client.approve(request.id, { by: 'Bo' })).rejects.toThrow(/closed: it ended vetoed/);
  });

  test('with an edit is validated, judged by every hook, and told to the model', async ({ lab }) => {
    const setup = {
      hooks: askAndLimit,
      params: { max: 12 },
      replies: turns(order(8), order(1)),
      options: { maxCachedWorkflows: 0 },
    };
    const { id, result, request } = await waiting(lab, setup);
    await expect(lab.client.approve(request.id, { by: 'Ada', args: { quantity: 'six' } })).rejects.toThrow(
      /not valid: quantity/,
    );
    await expect(lab.client.approve(request.id, { by: ' ' })).rejects.toThrow(/by/);
    await lab.client.approve(request.id, { by: 'Ada', args: { quantity: 6 } });
    await lab.client.approve((await lab.event(id, 'approval', 2)).request.id, { by: 'Ada', args: { quantity: 7 } });
    await result();
    expect(lab.quantities).toEqual([6]);
    expect(callsOf(await lab.client.trace(id)).map((call) => call.result)).toEqual([
      'did 6\nAn approver changed the arguments to {"quantity":6}.',
      expect.stringMatching(/blocked before it ran: 7 is over the budget.*\nAn approver changed/),
    ]);
  });

  test('that is second or stale can never approve another call', async ({ lab }) => {
    const { id, request } = await waiting(lab, { replies: turns([order(1), order(2)]) });
    const both = await Promise.allSettled(['Ada', 'Bo'].map((by) => lab.client.approve(request.id, { by })));
    expect(both.map(({ status }) => status).sort()).toEqual(['fulfilled', 'rejected']);
    await lab.event(id, 'approval', 2);
    for (const stale of [request.id, id, `${id}#3`]) {
      await expect(lab.client.approve(stale, { by: 'Bo' })).rejects.toThrow(`The one that waits is ${id}#2`);
    }
    expect(lab.quantities).toEqual([1]);
  });

  test('is judged by a rule that was deployed during the wait', async ({ lab }) => {
    const { result, request } = await waiting(lab, { replies: turns(order(8)) });
    await lab.deploy({ hooks: askAndLimit, params: { max: 5 }, replies: turns(order(8)) });
    await lab.client.approve(request.id, { by: 'Ada' });
    expect(await result()).toMatchObject({ effects: [], vetoes: [{ by: 'limit' }] });
  });

  test('ends with its run, when that is cancelled', async ({ lab }) => {
    const { id, result } = await waiting(lab, { replies: turns(order(8)) });
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled' });
    expect(statuses(callsOf(await lab.client.trace(id)))).toEqual(['skipped']);
  });
});

describe.concurrent('a follow-up message', () => {
  test('gets no fresh budget, but a fresh turn cap', async ({ lab }) => {
    await lab.worker({ hooks: limit, replies: [...turns(order(8)), ...turns([order(8), order(4)])] });
    const { id, answer } = await lab.start({ idle: '1h', maxTurns: 2 });
    expect(await answer()).toMatchObject({ output: 'Done.', turns: 2 });
    expect(await lab.client.send(id, 'Yes.')).toMatchObject({
      ended: 'no_tool_calls',
      turns: 4,
      effects: [order(8), order(4)],
    });
  });

  test('waits in order while a turn is in flight, and gets its own answer', async ({ lab }) => {
    const [landing, texts] = [gate(), Array.from({ length: 15 }, (_, index) => `message ${index}`)];
    await lab.worker({
      tools: { order: () => landing },
      replies: [...turns(order(1)), ...texts.map((text) => `re ${text}`)],
    });
    const { id } = await lab.start({ idle: '1h' });
    await until(() => lab.ran.length > 0);
    const numbers = [];
    for (const text of texts) numbers.push(await lab.client.post(id, text));
    landing.open();
    const results = await Promise.all(numbers.map((number) => lab.client.exchange(id, number)));
    expect(results.map((result) => result.output)).toEqual(texts.map((text) => `re ${text}`));
    expect((await lab.client.trace(id)).turns.flatMap((turn) => turn.said ?? [])).toEqual(['Go.', ...texts]);
  });

  test('that races the idle time is either answered or refused', async ({ lab }) => {
    await lab.worker({ replies: ['First.', 'Second.'] });
    const race = async (idle) => {
      const { id, answer, result } = await lab.start({ idle });
      await answer();
      const sent = await lab.client.send(id, 'Again.').then(
        ({ output }) => output,
        ({ message }) => message,
      );
      expect(sent).toMatch((await result()).turns === 2 ? 'Second.' : 'ended no_tool_calls');
    };
    await Promise.all([1, 200, 500, 900, 1000, 1100, 1500, 2000].map(race));
  });

  test('is not read after a hard stop, and its sender is told', async ({ lab }) => {
    const landing = gate();
    await lab.worker({ hooks: limit, tools: { order: () => landing }, replies: turns(order(8), order(8)) });
    const { id } = await lab.start({ idle: '1h', onVeto: 'stop' });
    await until(() => lab.ran.length > 0);
    const number = await lab.client.post(id, 'Hello?');
    landing.open();
    await expect(lab.client.exchange(id, number)).rejects.toThrow('ended vetoed before it read this message');
    await expect(lab.client.send(id, 'Hello?')).rejects.toThrow('closed: it ended vetoed');
  });

  test('is refused by a run without idle', async ({ lab }) => {
    const { id } = await waiting(lab, { replies: turns(order(8)) });
    await expect(lab.client.send(id, 'Hello?')).rejects.toThrow(/without `idle`/);
  });
});

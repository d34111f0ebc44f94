import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { asks, providerOf, says, startProvider, turnOf } from '../support/provider.js';
import { askFirst, callsOf, limit, look, order, statuses, turns } from '../support/shop.js';

/** About every second turn. */
const OFTEN = { rollover: { afterEvents: 20 }, maxTurns: 200 };
const ones = (count) => Array.from({ length: count }, () => order(1));
const say = (lab, message, options) => lab.client.chat(lab.name, { id: lab.name, message, ...OFTEN, ...options });

/** The run ids of a workflow id, oldest first. */
async function executionsOf(lab, id) {
  const ids = [];
  for (let runId = (await lab.temporal.workflow.getHandle(id).describe()).runId; runId; ) {
    ids.unshift(runId);
    const [first] = (await lab.temporal.workflow.getHandle(id, runId).fetchHistory()).events;
    runId = first.workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  }
  return ids;
}

describe.concurrent('a run that rolls over', () => {
  test.for([
    ['in memory', {}],
    ['replayed at every step', { maxCachedWorkflows: 0 }],
  ])('is one run to its rules, its model and its caller: %s', async ([, options], { lab }) => {
    const hooks = (lv) => [
      lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 5 }),
      {
        name: 'sees',
        pre: (_call, run) => lv.note(JSON.stringify([run.calls, run.messages, run.vetoes, run.usage, run.turn])),
      },
      { name: 'reads', pre: ({ args }, run) => void run.read('look', args) },
    ];
    const tools = { order: ({ quantity }) => (quantity === 2 ? Promise.reject(new Error('lost')) : { did: quantity }) };
    const script = [order(2), look(1), ...ones(4), order(2)].map((call) => asks(call));
    const provider = await providerOf(...script, says('Done.'), ...script, says('Done.'));
    const model = liveModel({ baseUrl: provider.baseUrl, model: 'm', apiKey: '' });
    await lab.worker({ model, hooks, tools, options });
    const whole = await lab.start();
    const expected = await whole.result();
    const { id, result } = await lab.start(OFTEN);

    expect(await result()).toEqual({ ...expected, id });
    expect((await executionsOf(lab, id)).length).toBeGreaterThan(3);
    expect(await executionsOf(lab, whole.id)).toHaveLength(1);
    const bodies = provider.requests.map(({ raw }) => raw);
    expect(bodies.slice(8)).toEqual(bodies.slice(0, 8));
    const seen = async (run) => callsOf(await lab.client.trace(run)).map(({ status, hooks }) => ({ status, hooks }));
    expect(await seen(id)).toEqual(await seen(whole.id));
    expect(statuses(await seen(id))).toEqual(['unknown', 'done', 'done', 'done', 'done', 'vetoed', 'vetoed']);
    expect(new Set(lab.ran.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(lab.ran.length);
  });

  test.for([
    ['a chat', {}, (lab) => say(lab, 'Go.', { rollover: undefined }), 2],
    ['a run of an agent with compact', { compact: { afterTokens: 1e6 } }, {}, 2],
    ['a run with rollover: true', {}, { rollover: true }, 2],
    ['a chat with rollover: false', {}, (lab) => say(lab, 'Go.', { rollover: false }), 1],
    ['any other run', {}, {}, 1],
  ])('after 1,000 events, or not: %s', async ([, params, how, executions], { lab }) => {
    const extra = (_lv, shop, { compact }) => ({ ...shop, compact });
    await lab.worker({ replies: turns(...Array(3).fill(Array(120).fill(look(1)))), extra, params });
    await (typeof how === 'function' ? how(lab) : (await lab.start({ id: lab.name, ...how })).result());
    expect(await executionsOf(lab, lab.name)).toHaveLength(executions);
  });

  test('needs no earlier execution, in the middle of a sub-agent and after a summary', async ({ lab }) => {
    const extra = (_lv, shop) => ({
      ...shop,
      compact: { afterTokens: 400 },
      subagents: { buyer: { description: 'Buys.', instructions: 'Buy.', tools: ['order'] } },
    });
    const buy = { tool: 'buyer', args: { task: 'Buy.' } };
    const replies = [...turns(...ones(5), [buy, order(1)], ...ones(7)), 'All done.', { asked: '', text: 'Short.' }];
    const landing = gate();
    const tools = { order: () => (lab.ran.length === 10 ? landing : 'x'.repeat(400)) };
    const setup = { replies, extra, tools, hooks: limit };
    await lab.worker(setup);
    const { id, result } = await lab.start(OFTEN);
    await until(() => lab.ran.length === 10);
    for (const runId of (await executionsOf(lab, id)).slice(0, -1)) {
      const workflowExecution = { workflowId: id, runId };
      await lab.temporal.workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
    }
    landing.open('ok');
    await lab.deploy(setup);
    expect(await result()).toMatchObject({ output: 'All done.', effects: ones(12), vetoes: [{ by: 'limit' }] });
  });

  test('keeps a request for approval open and listed, and tells people of it once', async ({ lab }) => {
    const told = [];
    const replies = [{ calls: [order(8)] }, ...turns(look(1), look(2), look(3)), 'Again.', 'Ordered.', 'Bye.'];
    await lab.worker({ replies, hooks: askFirst, onApprovalRequest: (request) => void told.push(request) });
    const first = say(lab, 'Order.');
    await until(() => told.length > 0);
    await Promise.all([say(lab, 'Look.'), first]);
    await say(lab, 'Hm.');
    expect((await executionsOf(lab, lab.name)).length).toBeGreaterThan(2);
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length === 1);
    // The list shows what the user said last, since an approval vouches for having seen it.
    const listed = await lab.client.approvals({ agent: lab.name });
    expect(listed).toEqual(told.map((request) => ({ ...request, lastMessage: 'Hm.', message: 3 })));

    await lab.client.approve(told[0].id, { by: 'Ada' });
    await until(() => lab.quantities.includes(8));
    expect(await say(lab, 'Thanks.')).toMatchObject({ output: 'Bye.', effects: [order(8)] });
    expect(await lab.client.approvals({ agent: lab.name })).toEqual([]);
  });

  // The thresholds put the rollover before, at and after the interrupt.
  test.for([25, 30, 35, 40, 45, 50])(
    'lists an earlier request after an interrupt, until it is denied: after %i events',
    async (afterEvents, { lab }) => {
      const [asked, thinking] = [gate(), gate()];
      const provider = await startProvider((body) =>
        turnOf(body) === 1 ? asks(order(8)) : (thinking.open() ?? gate()),
      );
      const model = liveModel({ baseUrl: provider.baseUrl, model: 'm', apiKey: '' });
      await lab.worker({ model, hooks: askFirst, onApprovalRequest: asked.open });
      const first = say(lab, 'Order.', { rollover: { afterEvents } });
      const second = asked.then(() => say(lab, 'Look.'));
      await thinking;
      await Promise.all([lab.client.interrupt(lab.name), first, second]);
      const listed = await until(async () => (await lab.client.approvals({ agent: lab.name }))[0]);
      expect(listed).toEqual({ ...(await asked), lastMessage: 'Look.', message: 2 });
      await lab.client.deny(listed.id, { by: 'Ada' });
      await expect(lab.client.approve(lab.name, { by: 'Ada' })).rejects.toMatchObject({ code: 'closed' });
      const { memo } = await lab.temporal.workflow.getHandle(lab.name).describe();
      expect(memo.loopVeto).toEqual({});
    },
  );

  test('takes a turn in each execution, however many events its token budgets cost', async ({ lab }) => {
    const hooks = (lv, { key }) =>
      [1, 2, 3, 4, 5].map((n) => lv.tokenBudget({ name: `t${n}`, max: 999, per: () => key, window: '1h' }));
    await lab.worker({ replies: turns(order(1)), hooks, params: { key: lab.name } });
    const { id, result } = await lab.start(OFTEN);
    await until(async () => lab.ran.length > 0 || (await executionsOf(lab, id)).length > 3);
    expect(lab.quantities).toEqual([1]);
    expect((await result()).output).toBe('Done.');
  });

  test('keeps the deadline of a request for approval', async ({ lab }) => {
    const replies = [{ calls: [order(8)] }, ...turns(look(1), look(2)), 'Too late.'];
    const asked = gate();
    await lab.worker({ replies, hooks: askFirst, params: { timeout: '15s' }, onApprovalRequest: asked.open });
    await Promise.all([say(lab, 'Order.'), asked.then(() => say(lab, 'Look.'))]);
    expect(await lab.event(lab.name, 'veto')).toMatchObject({ reason: 'nobody approved it in time' });
    expect(lab.quantities).not.toContain(8);
  });

  test('remembers every message id, and its context', async ({ lab }) => {
    const extra = ({ z }, shop) => ({ ...shop, context: z.object({ user: z.string() }) });
    const numbers = Array.from({ length: 20 }, (_, index) => `${index}`);
    await lab.worker({ replies: [...numbers, 'Last.'], extra });
    const context = { user: 'ada' };
    const results = [];
    for (const messageId of numbers) results.push(await say(lab, 'Hi.', { messageId, context }));
    expect(results.map(({ output }) => output)).toEqual(numbers);
    for (const at of [0, 10, 19]) expect(await say(lab, 'Hi.', { messageId: `${at}`, context })).toEqual(results[at]);
    await expect(say(lab, 'Hi.', { context: { user: 'bo' } })).rejects.toMatchObject({ code: 'other_context' });
    expect((await say(lab, 'Hi.')).output).toBe('Last.');
  });

  test('answers each of many messages that come at once', async ({ lab }) => {
    const numbers = Array.from({ length: 9 }, (_, index) => `${index}`);
    await lab.worker({ replies: [...turns(...ones(4)), ...numbers] });
    await lab.start({ id: lab.name, ...OFTEN, idle: '1h' });
    const results = await Promise.all(numbers.map((number) => lab.client.send(lab.name, number)));
    const { turns: played } = await lab.client.trace(lab.name);
    expect(results.map((result) => played[result.turns - 1].said)).toEqual(numbers);
  });

  test('stays in one execution under a cron schedule, or while its record is too large to hand over', async ({
    lab,
  }) => {
    await lab.worker({
      replies: turns([look(1), look(2)], ...ones(3)),
      tools: { look: ({ quantity }) => `${quantity}`.repeat(800_000) },
    });
    const { id, result } = await lab.start(OFTEN);
    expect((await result()).output).toBe('Done.');
    expect(await executionsOf(lab, id)).toHaveLength(1);

    await lab.deploy({ replies: turns(...ones(4)) });
    const args = [{ prompt: 'Go.', ...OFTEN }];
    const cron = { workflowId: `${id}-cron`, taskQueue: lab.name, cronSchedule: '@every 1s', args };
    const handle = await lab.temporal.workflow.start(lab.name, cron);
    const firing = lab.temporal.workflow.getHandle(cron.workflowId, handle.firstExecutionRunId, { followRuns: false });
    await until(async () => (await firing.describe()).closeTime);
    expect((await firing.describe()).status.name).toBe('COMPLETED');
    await handle.terminate();
  });

  test('cannot be begun from a record that its caller made up', async ({ lab }) => {
    await lab.worker({ replies: turns(...ones(3)) });
    const { id, result } = await lab.start(OFTEN);
    await result();
    const [{ workflowExecutionStartedEventAttributes: began }] = (await lab.history(id)).events;
    const args = [JSON.parse(Buffer.from(began.input.payloads[0].data).toString())];
    await lab.temporal.workflow.start(lab.name, { workflowId: `${id}-forged`, taskQueue: lab.name, args });
    await expect(lab.client.result(`${id}-forged`)).rejects.toMatchObject({ type: 'InvalidInput' });
  });
});

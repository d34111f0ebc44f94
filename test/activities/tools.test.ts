import { ToolError } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { callsOf, limit, look, order, pay, statuses, turns } from '../support/shop.js';

const throwing = (error) => () => Promise.reject(error);
const hasty = (_lv, { tools: { order, pay, look }, ...rest }) => ({
  ...rest,
  tools: { order: { ...order, timeout: '300ms' }, pay: { ...pay, timeout: '300ms' }, look },
});

describe.concurrent('a write', () => {
  test('that throws is unknown: tried once, counted, and never repeated', async ({ lab }) => {
    const tools = { order: throwing(new Error('socket closed at db-7')) };
    const { result, trace } = await lab.run({ hooks: limit, tools, replies: turns(order(5), order(5), pay(8)) });
    const [first, again, other] = callsOf(trace);
    expect(lab.quantities).toEqual([5]);
    expect(result).toMatchObject({ effects: [], unknown: [order(5)] });
    expect(first).toMatchObject({
      status: 'unknown',
      error: 'socket closed at db-7',
      result: expect.stringContaining('may have happened'),
    });
    expect(JSON.stringify(trace.messages)).not.toContain('db-7');
    expect(again).toMatchObject({ status: 'vetoed', hooks: [{ by: 'loop-veto' }] });
    expect(other.result).toContain('5 of 12 used');
  });

  test('that throws ToolError has failed, and may be asked for again', async ({ lab }) => {
    const tools = { order: throwing(new ToolError('sold out')) };
    const { result, trace } = await lab.run({ hooks: limit, tools, replies: turns(order(8), order(8)) });
    expect(callsOf(trace).map((call) => call.result)).toEqual(Array(2).fill("['order'] failed: sold out"));
    expect(result).toMatchObject({ effects: [], unknown: [] });
  });

  test('that times out is unknown, and its signal aborts', async ({ lab }) => {
    const { trace } = await lab.run({ extra: hasty, tools: { order: gate }, replies: turns(order(1)) });
    expect(callsOf(trace)).toMatchObject([{ status: 'unknown', error: 'timed out after 300ms' }]);
    expect(lab.ran.map((call) => call.signal.aborted)).toEqual([true]);
  });

  test('gets heartbeats sent for it', async ({ lab }) => {
    const landing = gate();
    await lab.worker({ tools: { order: () => landing }, replies: turns(order(1)) });
    const { id, result } = await lab.start();
    const pending = async () => (await lab.temporal.workflow.getHandle(id).describe()).raw.pendingActivities[0];
    const beats = new Set();
    await until(async () => beats.add(String((await pending())?.lastHeartbeatTime?.seconds)).size > 2);
    landing.open();
    expect((await result()).effects).toEqual([order(1)]);
  });

  test('lands before its worker shuts down', async ({ lab }) => {
    const landing = gate();
    const setup = { tools: { order: () => landing }, replies: turns(order(1)) };
    const stop = await lab.worker(setup);
    const { result } = await lab.start();
    await until(() => lab.ran.length > 0);
    const stopping = stop();
    await lab.worker(setup);
    expect(lab.ran[0].signal.aborted).toBe(false);
    landing.open();
    await stopping;
    expect(await result()).toMatchObject({ effects: [order(1)], unknown: [] });
  });
});

describe.concurrent('an idempotent tool', () => {
  test('is retried with one key, which no other call has', async ({ lab }) => {
    const tools = { pay: () => (lab.ran.length === 1 ? Promise.reject(new Error('blip')) : 'paid') };
    const { trace } = await lab.run({ tools, replies: turns(pay(1), pay(1)) });
    await (await lab.start()).result();
    const keys = lab.ran.map((call) => call.idempotencyKey);
    expect(keys.map((key) => keys.indexOf(key))).toEqual([0, 0, 2, 3, 4]);
    expect(callsOf(trace)[0]).toMatchObject({ status: 'done', attempt: 2, lastFailure: 'blip' });
  });

  test('that times out and then throws ToolError is unknown', async ({ lab }) => {
    const tools = { pay: () => (lab.ran.length === 1 ? gate() : Promise.reject(new ToolError('already paid'))) };
    const { result } = await lab.run({ extra: hasty, tools, replies: turns(pay(1)) });
    expect(result.unknown).toEqual([pay(1)]);
  });

  test('keeps its key when an operator resets the run', async ({ lab }) => {
    const { id } = await lab.run({ replies: turns(pay(1)) });
    const request = { namespace: 'default', workflowExecution: { workflowId: id }, requestId: id, reason: 'test' };
    await lab.temporal.workflowService.resetWorkflowExecution({ ...request, workflowTaskFinishEventId: 4 });
    await lab.client.result(id);
    expect(lab.ran.map((call) => call.idempotencyKey)).toEqual(Array(2).fill(lab.ran[0].idempotencyKey));
    expect(await lab.client.trace(id)).toMatchObject({ ended: 'no_tool_calls', turns: { length: 2 } });
  });
});

describe.concurrent('reads', () => {
  test('that are neighbours run together and are answered in order; writes wait their turn', async ({ lab }) => {
    const [log, second] = [[], gate()];
    const step = async ({ quantity }) => {
      log.push(`start ${quantity}`);
      if (quantity === 1) await second;
      log.push(`end ${quantity}`);
      if (quantity === 2) second.open();
      return String(quantity);
    };
    const { trace } = await lab.run({
      tools: { look: step, order: step },
      replies: turns([look(1), look(2), order(3), order(4), look(5)]),
    });
    expect(log.slice(0, 4).filter((line) => line.startsWith('end'))).toEqual(['end 2', 'end 1']);
    expect(log.slice(4)).toEqual(['start 3', 'end 3', 'start 4', 'end 4', 'start 5', 'end 5']);
    expect(trace.messages.slice(3, 8).map((message) => message.content)).toEqual(['1', '2', '3', '4', '5']);
  });

  test('are retried, and then have failed', async ({ lab }) => {
    const { trace } = await lab.run({ tools: { look: throwing(new Error('down')) }, replies: turns(look(1)) });
    expect(lab.quantities).toEqual([1, 1]);
    expect(callsOf(trace)).toMatchObject([
      { status: 'failed', error: 'down', result: "['look'] failed: the tool had an error" },
    ]);
  });

  test('marked local run without an activity task, and replay', async ({ lab }) => {
    const extra = (_lv, shop) => ({ ...shop, tools: { look: { ...shop.tools.look, local: true } } });
    const tools = { look: ({ quantity }) => (quantity === 2 ? Promise.reject(new ToolError('gone')) : { quantity }) };
    const { id, trace } = await lab.run({
      extra,
      tools,
      replies: turns([look(1), look(2)], look(3)),
      options: { maxCachedWorkflows: 0 },
    });
    expect(lab.quantities.toSorted()).toEqual([1, 2, 3]);
    expect(statuses(callsOf(trace))).toEqual(['done', 'failed', 'done']);
    expect(callsOf(trace)[2].dispatched).toEqual({ value: { quantity: 3 } });
    const { events } = await lab.history(id);
    expect(events.filter((event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'look')).toEqual(
      [],
    );
  });
});

test('every kind of result has its text', async ({ lab }) => {
  const circle = {};
  circle.self = circle;
  const cases = [
    ['plain "text"', 'plain "text"'],
    ['', ''],
    [undefined, '(no result)'],
    [null, 'null'],
    [
      { at: new Date(0), id: 10n, tags: new Set(['a']), by: new Map([['k', 1]]) },
      '{"at":"1970-01-01T00:00:00.000Z","id":"10","tags":["a"],"by":{"k":1}}',
    ],
    [circle, '<ref *1> { self: [Circular *1] }'],
    [Symbol('odd'), 'Symbol(odd)'],
  ];
  const tools = { order: ({ quantity }) => cases[quantity][0] };
  const { trace } = await lab.run({ tools, replies: turns(cases.map((_, index) => order(index))) });
  expect(callsOf(trace).map((call) => [call.status, call.result])).toEqual(cases.map(([, text]) => ['done', text]));
});

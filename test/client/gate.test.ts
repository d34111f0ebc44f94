import { Client, Connection } from '@temporalio/client';
import { AgentClient, traceToText } from 'loop-veto/client';
import { later } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { askFirst, callsOf, limit, look, order, statuses } from '../support/shop.js';

const model = { timeoutMs: 1000, attempts: 1, complete: () => Promise.reject(new Error('A gated run asked a model')) };
const send = (lab, call, more) => lab.client.call(lab.name, { id: lab.name, ...call, ...more });
const OFTEN = { rollover: { afterEvents: 20 } };

describe.concurrent('a gated call', () => {
  test('is judged, run and recorded as any other', async ({ lab }) => {
    const hooks = (lv) => [
      lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 12 }),
      { name: 'masks', post: ({ tool }) => (tool === 'look' ? lv.replace({ masked: true }) : undefined) },
    ];
    await lab.worker({ model, hooks });
    const results = [];
    for (const call of [order(8), order(8), look(1), order('two'), { tool: 'nope' }])
      results.push(await send(lab, call, OFTEN));
    expect(results).toMatchObject([
      { status: 'done', text: 'did 8', result: 'did 8' },
      { status: 'vetoed', text: expect.stringContaining('8 of 12 used'), result: null },
      { status: 'done', text: '{"masked":true}', result: { masked: true } },
      { status: 'invalid', text: expect.stringContaining('quantity') },
      { status: 'invalid', text: expect.stringContaining('The tools are: order, pay, look') },
    ]);
    const trace = await lab.client.trace(lab.name);
    expect([trace.executions > 1, statuses(callsOf(trace))]).toEqual([true, statuses(results)]);
    expect(traceToText(trace)).toContain("from the caller's own model");
    const rows = await until(async () => {
      const all = [];
      for await (const row of lab.client.audit({ since: '1h', agent: lab.name })) all.push(row);
      return all.length === 5 && all;
    });
    expect(statuses(rows)).toEqual(statuses(results));
    expect(await lab.client.backtest(agentOf({ name: lab.name, hooks }))).toMatchObject({ runs: 1, changes: [] });
    const { changes } = await lab.client.backtest(agentOf({ name: lab.name, hooks: limit, params: { max: 20 } }));
    expect(changes).toContainEqual(expect.objectContaining({ tool: 'order', before: 'vetoed', after: 'allowed' }));
  });

  test('with a repeated id never acts again: at once, after rollovers, or once the run has closed', async ({ lab }) => {
    await lab.worker({ model });
    const first = () => send(lab, order(1), { callId: 'first', ...OFTEN });
    const results = await Promise.all([first(), first(), first()]);
    for (const quantity of [2, 3, 4, 5]) await send(lab, order(quantity));
    results.push(await first());
    await expect(send(lab, order(9), { callId: 'first' })).rejects.toThrow('used for another call');
    await lab.client.cancel(lab.name);
    await lab.client.result(lab.name).catch(() => {});
    results.push(await first());
    expect(results).toEqual(Array(5).fill({ status: 'done', text: 'did 1', result: 'did 1', callId: 'first' }));
    await expect(send(lab, order(6))).rejects.toMatchObject({ code: 'closed' });
    expect(lab.quantities).toEqual([1, 2, 3, 4, 5]);
  });

  test('among thirty at once keeps the limit', async ({ lab }) => {
    await lab.worker({ model, hooks: limit });
    const results = await Promise.all(
      Array.from({ length: 30 }, (_, index) => send(lab, order(1), { callId: `c${index}` })),
    );
    expect([results.filter(({ status }) => status === 'done').length, lab.ran.length]).toEqual([12, 12]);
    expect(results.filter(({ status }) => status === 'vetoed')).toHaveLength(18);
    // Temporal takes ten updates at once, and an eleventh aborts the others.
    expect(lab.mostUpdatesAtOnce).toBeLessThanOrEqual(10);
  });

  test('with no id joins an equal one that is running, and is a new call once that is over', async ({ lab }) => {
    const landing = gate();
    await lab.worker({ model, tools: { order: () => landing } });
    const first = send(lab, order(1));
    await until(() => lab.ran.length > 0);
    const arrived = lab.arrivalOf(1);
    const second = send(lab, order(1));
    await arrived;
    await lab.temporal.workflow.getHandle(lab.name).query('ping');
    landing.open('landed');
    expect([(await first).text, (await second).text, lab.ran.length]).toEqual(['landed', 'landed', 1]);
    await send(lab, order(1));
    expect(lab.ran).toHaveLength(2);
  });

  test.for([
    ['timed out', () => ({ timeout: '200ms' })],
    ['went away', (reached) => ({ signal: reached })],
  ])('whose caller %s finishes, and the next equal call gets its outcome', async ([, optionsOf], { lab }) => {
    const [landing, reached] = [gate(), new AbortController()];
    await lab.worker({ model, tools: { order: () => reached.abort() ?? landing } });
    await send(lab, look(1));
    const first = await send(lab, order(1), optionsOf(reached.signal)).catch((error) => error);
    expect(first.status ?? first.name).toMatch(/waiting|AbortError/);
    await until(
      async () =>
        (await lab.history(lab.name)).events.filter((event) => event.workflowExecutionUpdateAcceptedEventAttributes)
          .length > 2,
    );
    landing.open('landed');
    await lab.event(lab.name, 'call', 2);
    expect(await send(lab, order(1), { callId: 'retry' })).toMatchObject({ status: 'done', text: 'landed' });
    expect(lab.quantities).toEqual([1, 1]);
  });

  test("waits for a person while others go on, runs by itself, and answers the model's retry once", async ({ lab }) => {
    await lab.worker({
      model,
      hooks: (lv) => [lv.approval({ name: 'ask', tool: 'order', from: 'finance', reason: 'large' })],
    });
    const waiting = await send(lab, order(20), { callId: 'a', user: 'Uma', ...OFTEN });
    expect(waiting).toMatchObject({ status: 'waiting', text: expect.stringContaining('the role finance (large)') });
    expect(await send(lab, look(1))).toMatchObject({ status: 'done' });
    expect(await send(lab, order(20))).toMatchObject({ status: 'waiting', request: { id: waiting.request.id } });
    await lab.client.approve(waiting.request.id, { by: 'Ann', roles: ['finance'] });
    await until(() => lab.ran.length === 2);
    for (const quantity of [2, 3, 4]) await send(lab, look(quantity));
    for (const callId of ['b', 'b', 'a'])
      expect(await send(lab, order(20), { callId })).toMatchObject({ status: 'done', text: 'did 20' });
    expect(await send(lab, order(20), { callId: 'c' })).toMatchObject({ status: 'waiting' });
    expect(lab.ran.filter(({ tool }) => tool === 'order')).toHaveLength(1);
  });

  test('that only asks after a waiting one still brings what the user has said', async ({ lab }) => {
    await lab.worker({ model, hooks: askFirst });
    const { request } = await send(lab, order(20), { said: [{ role: 'user', text: 'Order.' }] });
    await send(lab, order(20), { said: [{ role: 'user', text: 'Never mind.' }] });
    await expect(lab.client.approve(request.id, { by: 'Ann', seen: request.message })).rejects.toMatchObject({
      code: 'stale',
    });
    await until(async () => (await lab.client.approvals({ agent: lab.name }))[0]?.lastMessage === 'Never mind.');
  });

  test('waits for a pause, and for an outcome that comes later', async ({ lab }) => {
    await lab.worker({ model, tools: { order: () => later() } });
    await lab.client.pause(lab.name, { by: 'Ops', force: true });
    expect(await send(lab, order(1), { callId: 'a' })).toMatchObject({
      status: 'waiting',
      text: expect.stringContaining('pause'),
    });
    await lab.client.resume(lab.name, { by: 'Ops' });
    await until(async () => (await send(lab, order(1), { callId: 'a' })).text.includes('has begun'));
    await lab.client.complete(lab.ran[0].id, { result: 'paid' });
    expect(await send(lab, order(1))).toMatchObject({ status: 'done', result: 'paid' });
    expect(lab.ran).toHaveLength(1);
  });

  test('is grounded by what was said, and never by arguments', async ({ lab }) => {
    await lab.worker({
      model,
      hooks: (lv) => [lv.grounded({ name: 'said', tool: 'order', value: (args) => args.quantity, from: 'user' })],
    });
    await send(lab, look(7), { said: [{ role: 'assistant', text: 'Shall I order 7?' }] });
    expect((await send(lab, order(7))).status).toBe('vetoed');
    expect((await send(lab, order(7), { said: [{ role: 'user', text: 'Order 7.' }] })).status).toBe('done');
  });
});

describe.concurrent('a gated run', () => {
  test('is closed by a hard stop, whose reason later calls are given', async ({ lab }) => {
    await lab.worker({ model, hooks: limit });
    const stopping = await send(lab, order(13), { onVeto: 'stop', callId: 'a' });
    expect(await lab.client.result(lab.name)).toMatchObject({ ended: 'vetoed' });
    expect(await send(lab, order(1))).toMatchObject({
      status: 'vetoed',
      text: expect.stringMatching(/ended this run.*of 12/),
    });
    expect([await send(lab, order(13), { callId: 'a' }), lab.ran]).toEqual([stopping, []]);
  });

  test('closes when idle', async ({ lab }) => {
    await lab.worker({ model });
    await send(lab, order(1), { idle: '5s' });
    expect(await lab.client.result(lab.name)).toMatchObject({ ended: 'no_tool_calls', effects: [order(1)] });
  });

  test('refuses a hook that it cannot apply, by name, also one that a deploy adds', async ({ lab }) => {
    const hooks = (lv) => [{ name: 'polite', reply: () => lv.veto('no'), pre: () => lv.note('seen') }];
    await lab.worker({ model });
    await send(lab, order(1));
    await lab.deploy({ model, hooks });
    await expect(send(lab, order(2))).rejects.toThrow('"polite"');
    await expect(lab.client.call(agentOf({ hooks }), { id: 'unsent', ...order(2) })).rejects.toThrow('"polite"');
    expect((await send(lab, order(3), { unchecked: ['polite'] })).status).toBe('done');
    expect(callsOf(await lab.client.trace(lab.name)).at(-1).hooks).toMatchObject([{ note: 'seen' }]);
  });

  test("is no chat, and is its user's and its tenant's alone", async ({ lab }) => {
    await lab.worker({ model, hooks: askFirst });
    const sendAs = (tenant, user) => lab.client.forTenant(tenant).call(lab.name, { id: lab.name, ...look(1), user });
    await sendAs('acme', 'Uma');
    await expect(sendAs('acme', 'Eve')).rejects.toMatchObject({ code: 'forbidden' });
    await expect(sendAs('other', 'Uma')).rejects.toMatchObject({ code: 'not_found' });
    await expect(lab.client.send(lab.name, 'Hello.')).rejects.toThrow('takes calls');
    const { id } = await lab.start({ idle: '1h' });
    await expect(send(lab, look(1), { id })).rejects.toThrow('no gated run');
    expect(lab.ran).toHaveLength(1);
  });

  test('goes on past a record that is too large to hand over, and its sums stay right', async ({ lab }) => {
    await lab.worker({ model, hooks: limit, tools: { order: () => 'x'.repeat(300_000) } });
    const results = [];
    for (let count = 0; count < 13; count++) results.push(await send(lab, order(1), OFTEN));
    expect(statuses(results)).toEqual([...Array(12).fill('done'), 'vetoed']);
    expect((await lab.client.trace(lab.name)).executions).toBeGreaterThan(5);
  });

  test('with no worker gives an error that says that the call may still run, and it then runs once', async ({
    lab,
  }) => {
    const error = await send(lab, order(1)).catch((thrown) => thrown);
    expect(error).toMatchObject({
      name: 'GateError',
      mayStillRun: true,
      message: expect.stringContaining('may still run'),
    });
    await lab.worker({ model });
    expect(await send(lab, order(1), { callId: error.callId })).toMatchObject({ status: 'done' });
    expect(lab.ran).toHaveLength(1);
  });

  test('with no server gives such an error too', async ({ lab }) => {
    const agents = new AgentClient(new Client({ connection: Connection.lazy({ address: '127.0.0.1:9' }) }));
    await expect(agents.call(lab.name, { id: lab.name, ...order(1) })).rejects.toMatchObject({ name: 'GateError' });
  });
});

import { WorkflowFailedError } from '@temporalio/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { asks, providerOf, says, startProvider, turnOf } from '../support/provider.js';
import { callsOf, limit, look, order, statuses, turns } from '../support/shop.js';

describe.concurrent.each([
  ['with a warm cache', {}],
  ['replayed at every step', { maxCachedWorkflows: 0 }],
])('%s', (_how, options) => {
  const replies = turns(order(8), order(8), order(4));

  test('a hard stop ends the run after two turns', async ({ lab }) => {
    const { result } = await lab.run({ hooks: limit, replies, options }, { onVeto: 'stop' });
    expect(result).toMatchObject({ ended: 'vetoed', output: null, turns: 2, messages: 6, effects: [order(8)] });
    expect(lab.quantities).toEqual([8]);
  });

  test('a soft continue orders what is left', async ({ lab }) => {
    const { result } = await lab.run({ hooks: limit, replies, options });
    expect(result).toMatchObject({ ended: 'no_tool_calls', output: 'Done.', turns: 4, messages: 9 });
    expect(lab.quantities).toEqual([8, 4]);
  });

  test('a second order in the same reply is vetoed', async ({ lab }) => {
    const model = liveModel({ ...(await providerOf(asks(order(8), order(8)), says('Only 8.'))), model: 'm' });
    const { result } = await lab.run({ hooks: limit, model, options });
    expect(result).toMatchObject({ output: 'Only 8.', usage: { input: 200, output: 40, cached: 128, reasoning: 10 } });
    expect(result.vetoes).toEqual([
      { tool: 'order', when: 'pre', by: 'limit', reason: expect.stringContaining('4 left') },
    ]);
    expect(lab.quantities).toEqual([8]);
  });

  test('an async hook that rejects fails the run, and says what had been done', async ({ lab }) => {
    const hooks = () => [
      { name: 'late', pre: (_call, run) => (run.turn > 1 ? Promise.reject(new Error('no')) : undefined) },
    ];
    const { id } = await lab.run({ hooks, replies, options });
    const failure = await lab.temporal.workflow
      .getHandle(id)
      .result()
      .catch((error) => error);
    expect(failure).toBeInstanceOf(WorkflowFailedError);
    expect(failure.cause).toMatchObject({ type: 'HookError', details: [{ turns: 2, effects: [order(8)] }] });
  });
});

describe.concurrent('a run', () => {
  const withContext = ({ z }, definition) => ({ ...definition, context: z.object({ customer: z.string() }) });

  test('gives its context to hooks and tools, and not to the model', async ({ lab }) => {
    const provider = await providerOf(asks(order(1)), says('Done.'));
    const hooks = (lv) => [{ name: 'who', pre: (_call, run) => lv.note(run.context.customer) }];
    const model = liveModel({ ...provider, model: 'm' });
    const { trace } = await lab.run({ hooks, extra: withContext, model }, { context: { customer: 'c-secret' } });
    expect(callsOf(trace)[0].hooks[0].note).toBe('c-secret');
    expect(lab.ran[0].context).toEqual({ customer: 'c-secret' });
    expect(provider.requests.map(({ raw }) => raw.includes('c-secret'))).toEqual([false, false]);
  });

  test('with bad input fails with InvalidInput, whoever started it', async ({ lab }) => {
    const { result } = await lab.run({ extra: withContext, replies: ['Never.'] }, { context: { customer: 7 } });
    expect(result).toMatchObject({
      ended: 'failed',
      type: 'InvalidInput',
      message: expect.stringContaining('customer'),
    });
    const raw = lab.temporal.workflow.execute(lab.name, { workflowId: `${lab.name}-raw`, taskQueue: lab.name });
    await expect(raw).rejects.toMatchObject({ cause: { type: 'InvalidInput' } });
  });

  test('cannot reuse an id', async ({ lab }) => {
    const { id } = await lab.run({ replies: ['Done.'] });
    await expect(lab.start({ id })).rejects.toThrow(/has been used/);
  });

  test('fails when its script runs out', async ({ lab }) => {
    const { result } = await lab.run({ replies: [{ calls: [order(1)] }] });
    expect(result).toMatchObject({ type: 'ModelError', message: expect.stringContaining('no reply for turn 2') });
  });
});

describe.concurrent('cancelling', () => {
  test('waits for a write, runs its hooks and records it', async ({ lab }) => {
    const landing = gate();
    const hooks = (lv) => [{ name: 'after', post: () => lv.note('landed') }];
    await lab.worker({ hooks, tools: { order: () => landing }, replies: turns([order(1), order(2)]) });
    const { id, result } = await lab.start();
    await until(() => lab.ran.length > 0);
    await lab.client.cancel(id);
    landing.open('ordered');

    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { effects: [order(1)] } });
    expect((await lab.temporal.workflow.getHandle(id).describe()).status.name).toBe('CANCELLED');
    expect(callsOf(await lab.client.trace(id))).toMatchObject([
      { status: 'done', result: 'ordered', hooks: [{ note: 'landed' }] },
      { status: 'skipped' },
    ]);
    await expect(lab.client.cancel(id)).rejects.toThrow(/ended cancelled/);
  });

  test("reaches a read's signal", async ({ lab }) => {
    await lab.worker({ tools: { look: gate }, replies: turns(look(1)) });
    const { id, result } = await lab.start();
    await until(() => lab.ran.length > 0);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled' });
    await until(() => lab.ran[0].signal.aborted);
    expect(statuses(callsOf(await lab.client.trace(id)))).toEqual(['failed']);
  });

  test('does not wait for the model', async ({ lab }) => {
    const provider = await startProvider(gate);
    await lab.worker({ model: liveModel({ ...provider, model: 'm' }) });
    const { id, result } = await lab.start();
    await until(() => provider.requests.length > 0);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled' });
  });

  test('works before any worker has seen the run', async ({ lab }) => {
    const { id, result } = await lab.start();
    await lab.client.cancel(id);
    await lab.worker({ replies: turns(order(1)) });
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled', progress: { turns: 0 } });
  });
});

test('history grows linearly, with three workers taking turns and no workflow cache', async ({ lab }) => {
  const provider = await startProvider((body) =>
    turnOf(body) < Number(body.model) ? asks(order(turnOf(body))) : says('Done.'),
  );
  const setup = {
    model: liveModel(provider),
    tools: { order: () => 'x'.repeat(2048) },
    options: { maxCachedWorkflows: 0 },
  };
  for (let count = 0; count < 3; count++) await lab.worker(setup);
  const sizes = await Promise.all(
    [4, 8, 12].map(async (length) => {
      const { id, result } = await lab.start({ model: String(length) });
      expect(await result()).toMatchObject({ ended: 'no_tool_calls', turns: length });
      return lab.temporal.workflow.getHandle(id).describe();
    }),
  );
  const [first, second] = [1, 2].map((index) => sizes[index].historySize - sizes[index - 1].historySize);
  expect(second / first).toBeLessThan(1.1);
  expect(provider.requests.map(({ body }) => body.messages.length - 2 * turnOf(body))).toEqual(Array(24).fill(0));
});

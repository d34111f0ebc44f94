// Giving a write its outcome from outside its run.
import { later } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { test, until } from '../support/lab.js';
import { rollover, upTo } from '../support/long-runs.js';
import { callsOf, look, order, statuses, turns } from '../support/shop.js';

/** Starts a run, and waits until it has taken in that the outcome of its order will come later. */
async function promised(lab, { timeout = '1h', replies = turns(order(8)), ...options } = {}) {
  const setup = { tools: { order: () => later({ timeout }) }, replies };
  await lab.worker(setup);
  const run = await lab.start(options);
  const { id: call } = await until(() => lab.ran[0]);
  await until(async () => JSON.stringify(await lab.history(run.id)).includes('activityTaskCompletedEventAttributes'));
  return { ...run, call, setup };
}
const firstCall = async (lab, id) => callsOf(await lab.client.trace(id))[0];
const unknownsOf = (lab) => lab.client.unknowns({ agent: lab.name });

describe.concurrent('complete', () => {
  test('needs no worker, and the first outcome counts', async ({ lab }) => {
    const { id, result, call, setup } = await promised(lab);
    await lab.close();
    await lab.client.complete(call, { result: { paid: 8n } });
    await lab.client.complete(call, { error: 'declined' });
    await lab.worker(setup);
    expect(await result()).toMatchObject({ effects: [{ tool: 'order' }], unknown: [] });
    await lab.client.complete(call, { error: 'declined' });
    expect(await firstCall(lab, id)).toMatchObject({ status: 'done', result: '{"paid":"8"}' });
    expect(await unknownsOf(lab)).toEqual([]);
  });

  test.for([
    [{ result: null }, { error: 'declined' }, true],
    [{ error: 'declined' }, { result: 'paid' }, false],
  ])('after the timeout resolves the unknown write with %j', async ([first, second, happened], { lab }) => {
    const { id, result, call } = await promised(lab, { timeout: '1s' });
    expect((await result()).unknown).toHaveLength(1);
    await lab.close();
    for (const outcome of [first, first, second]) await lab.client.complete(call, outcome);
    expect((await firstCall(lab, id)).resolution).toMatchObject({ happened });
    expect(await unknownsOf(lab)).toEqual([]);
  });

  test("leaves a person's finding as it is", async ({ lab }) => {
    const { id, result, call } = await promised(lab, { timeout: '1s' });
    await result();
    await lab.client.resolve(call, { happened: true, by: 'Ann' });
    await lab.client.complete(call, { error: 'declined' });
    expect((await firstCall(lab, id)).resolution).toMatchObject({ happened: true, by: 'Ann' });
  });

  test('resolves the write of a terminated run by the first outcome that the run was sent', async ({ lab }) => {
    const { id, call } = await promised(lab);
    await lab.close();
    await lab.client.complete(call, { result: 'paid' });
    await lab.temporal.workflow.getHandle(id).terminate();
    await lab.client.complete(call, { error: 'declined' });
    expect((await firstCall(lab, id)).resolution).toMatchObject({ happened: true });
  });

  test('cuts a result that history could not hold, and may be repeated after rollovers', async ({ lab }) => {
    const { id, result, call } = await promised(lab, { replies: turns(order(8), ...upTo(4).map(look)) });
    await lab.client.complete(call, { result: 'x'.repeat(3_000_000) });
    await result();
    expect((await firstCall(lab, id)).result).toMatch(/\[cut: \d+ of 3000000 bytes shown]$/);

    const rolling = await lab.start({ rollover });
    const second = await until(() => lab.ran.filter(({ tool }) => tool === 'order')[1]);
    await lab.client.complete(second.id, { error: 'declined' });
    await rolling.result();
    await lab.client.complete(second.id, { result: 'paid' });
    expect(statuses(callsOf(await lab.client.trace(rolling.id)))).toEqual(['failed', ...Array(4).fill('done')]);
  });

  test('refuses an unclear outcome, and an id that names no call', async ({ lab }) => {
    const { id, call } = await promised(lab);
    for (const outcome of [undefined, {}, { result: 1, error: 'no' }, { error: '' }, { error: 7 }, { reslt: 1 }]) {
      await expect(lab.client.complete(call, outcome)).rejects.toMatchObject({ name: 'UsageError', code: undefined });
    }
    for (const other of [id, `${id}@abc`, 'nobody@abc']) {
      await expect(lab.client.complete(other, { result: 1 })).rejects.toMatchObject({ code: 'not_found' });
    }
    expect((await firstCall(lab, id)).status).toBe('running');
  });
});

import { ApplicationFailure } from '@temporalio/common';
import { MockActivityEnvironment } from '@temporalio/testing';
import { ToolError } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { ledgerActivities } from '../../dist/esm/activities/ledger-activities.js';
import { LedgerClient } from '../../dist/esm/activities/ledger-client.js';
import { bundleOf, test, until } from '../support/lab.js';
import { setupOf, useOf } from '../support/shared-budgets.js';
import { callsOf, order, pay, statuses, turns } from '../support/shop.js';

async function ledgerOf(lab) {
  const query = `WorkflowId STARTS_WITH 'loop-veto-budget/${lab.name}/'`;
  return until(async () => {
    for await (const { workflowId } of lab.temporal.workflow.list({ query }))
      return lab.temporal.workflow.getHandle(workflowId);
  });
}

const HOUR = 3_600_000;

/** Calls the worker's side of a ledger step, as a run would. Gives the receipt's outcome and `used`. */
function ledgerActivityOf(lab) {
  const activities = ledgerActivities(new LedgerClient());
  return async (action, call, amount, { attempt = 1, clearing, windowMs = HOUR } = {}) => {
    const env = new MockActivityEnvironment({ attempt, taskQueue: lab.name }, { client: lab.temporal });
    const claim = { rule: lab.name, key: 'everyone', amount, max: 10, windowMs };
    const input = { firstRunId: 'run', call, args: {}, claim, clearing };
    const receipt = await env.run(activities[`loop-veto:${action}`], input);
    return [receipt?.outcome, receipt?.used];
  };
}

test('a ledger keeps its history short for a cold worker, and its sum', async ({ lab }) => {
  await lab.worker(setupOf(lab, 10, ['Unused.']));
  const ask = ledgerActivityOf(lab);
  for (let call = 0; call < 110; call++) await ask('reserve', call, 0.05);
  expect(await ask('reserve', 110, 4.55)).toEqual(['refused', 5.5]);
  expect((await (await ledgerOf(lab)).describe()).historyLength).toBeLessThan(200);
});

test('60 runs that keep claiming one key are all granted, in fewer updates than claims', async ({ lab }) => {
  await lab.worker(setupOf(lab, 1000, turns(...Array(6).fill(order(1)))));
  const results = await Promise.all(Array.from({ length: 60 }, async () => (await lab.start()).result()));
  expect(results.flatMap(({ vetoes }) => vetoes)).toEqual([]);
  expect((await useOf(lab)).used).toBe(360);
  const { events } = await (await ledgerOf(lab)).fetchHistory();
  expect(events.filter((event) => event.workflowExecutionUpdateAcceptedEventAttributes).length).toBeLessThan(360);
});

describe.concurrent('a hold', () => {
  test('is released when the call fails, and stays when its outcome is unknown', async ({ lab }) => {
    const tools = { order: ({ quantity }) => Promise.reject(quantity === 9 ? new ToolError('no') : new Error('lost')) };
    const { trace } = await lab.run(setupOf(lab, 10, turns(order(9), order(8), order(7)), { tools }));
    expect(callsOf(trace).map(({ status, holds: [hold] }) => [status, hold.receipt.outcome, hold.released])).toEqual([
      ['failed', 'granted', true],
      ['unknown', 'granted', false],
      ['vetoed', 'refused', false],
    ]);
    expect((await useOf(lab)).used).toBe(8);
  });

  test('is released when another budget refuses', async ({ lab }) => {
    const { result } = await lab.run(setupOf(lab, 10, turns(order(2), order(8)), { params: { second: 5 } }));
    expect(result.vetoes).toMatchObject([{ by: `${lab.name}-second` }]);
    expect((await useOf(lab)).used).toBe(2);
  });

  /** Lets a test act after the ledger has answered and before the run hears of it. */
  const afterReserving = (act) => ({
    // A worker with so small a cache takes every hold in an activity.
    maxCachedWorkflows: 50,
    interceptors: {
      activity: [
        ({ info }) => ({
          inbound: {
            execute: (input, next) =>
              info.activityType.endsWith('reserve')
                ? next(input).then((receipt) => act(info).then(() => receipt))
                : next(input),
          },
        }),
      ],
    },
  });

  test('is taken once, however often its claim and its tool are retried', async ({ lab }) => {
    const options = afterReserving(async ({ attempt }) => attempt > 2 || Promise.reject(new Error('answer lost')));
    const tools = { pay: () => (lab.ran.length === 1 ? Promise.reject(new Error('blip')) : 'paid') };
    const { result } = await lab.run(setupOf(lab, 10, turns(pay(8)), { tools, options }));
    expect([result.effects, (await useOf(lab)).used]).toEqual([[pay(8)], 8]);
  });

  test('is released when the run is cancelled before dispatch', async ({ lab }) => {
    const options = afterReserving(({ workflowExecution }) => lab.client.cancel(workflowExecution.workflowId));
    const { result } = await lab.run(setupOf(lab, 10, turns(order(8)), { options }));
    expect([result.ended, lab.ran, (await useOf(lab)).used]).toEqual(['cancelled', [], 0]);
  });

  test('whose answer never arrives is a veto, and is released', async ({ lab }) => {
    const options = afterReserving(() => Promise.reject(ApplicationFailure.nonRetryable('no answer')));
    const { result } = await lab.run(setupOf(lab, 10, turns(order(8)), { options }));
    expect(result.vetoes).toMatchObject([{ reason: 'the shared budget could not be checked' }]);
    expect([lab.ran, (await useOf(lab)).used]).toEqual([[], 0]);
  });
});

describe.concurrent('a ledger', () => {
  test('applies a changed max at once', async ({ lab }) => {
    await lab.run(setupOf(lab, 10, turns(order(8))));
    for (const max of [15, 16]) {
      await lab.close();
      await lab.run(setupOf(lab, max, turns(order(8))));
    }
    expect(lab.quantities).toEqual([8, 8]);
  });

  test('that was terminated refuses, and does not start again from zero', async ({ lab }) => {
    await lab.run(setupOf(lab, 10, turns(order(1))));
    await (await ledgerOf(lab)).terminate();
    const { id, result } = await lab.start();
    await result();
    const calls = callsOf(await lab.client.trace(id));
    expect(statuses(calls)).toEqual(['vetoed']);
    expect(calls[0].holds[0].receipt.error).toMatch(/was terminated/);
    expect(await useOf(lab)).toMatchObject({ used: 1, broken: expect.stringContaining('was terminated') });
  });

  test('outlives a cancel', async ({ lab }) => {
    await lab.run(setupOf(lab, 10, turns(order(4))));
    await (await ledgerOf(lab)).cancel();
    for (const _ of [2, 3]) await (await lab.start()).result();
    expect(lab.quantities).toEqual([4, 4]);
    expect(await useOf(lab)).toEqual({ rule: lab.name, key: 'everyone', used: 8, max: 10, left: 2, windowMs: HOUR });
  });

  test('that the bundle does not export refuses, and says so', async ({ lab }) => {
    const setup = setupOf(lab, 10, turns(order(1)));
    const code = bundleOf({ name: lab.name, ...setup }).code.replace('exports.loopVetoLedger = loopVetoLedger;', '');
    const { trace } = await lab.run({ ...setup, options: { workflowBundle: { code } } });
    expect(callsOf(trace)[0].holds[0].receipt.error).toMatch(/exports loopVetoLedger/);
  });

  test('takes a hold for each clearing, and books what is spent even past its max', async ({ lab }) => {
    await lab.worker(setupOf(lab, 10, turns()));
    const ask = ledgerActivityOf(lab);
    expect(await ask('reserve', 1, 4)).toEqual(['granted', 0]);
    await ask('release', 1, 4, { clearing: 1 });
    expect(await ask('reserve', 1, 4)).toEqual(['refused', 0]);
    expect(await ask('reserve', 1, 4, { clearing: 2 })).toEqual(['granted', 0]);
    expect(await ask('spend', 2, 6)).toEqual(['granted', 4]);
    for (const _ of ['first', 'repeated']) expect(await ask('spend', 3, 5)).toEqual(['refused', 10]);
    expect(await ask('spend', 4, 0)).toEqual(['refused', 15]);
    expect(await useOf(lab)).toMatchObject({ used: 15, left: 0 });
  });

  test("refuses a claim's first attempt that arrives after its second was refused", async ({ lab }) => {
    await lab.worker(setupOf(lab, 10, turns()));
    const ask = ledgerActivityOf(lab);
    await ask('reserve', 1, 8);
    expect(await ask('reserve', 2, 8, { attempt: 2 })).toEqual(['refused', 8]);
    await ask('release', 1, 8);
    expect(await ask('reserve', 2, 8)).toEqual(['refused', 0]);
  });

  test('passes its longest window on to the next, and refuses for that long if it was terminated', async ({ lab }) => {
    await lab.worker(setupOf(lab, 10, turns()));
    const ask = ledgerActivityOf(lab);
    await ask('spend', 1, 0);
    const ledger = await ledgerOf(lab);
    await ledger.result();
    await ask('reserve', 2, 8, { windowMs: 1 });
    expect(await ask('reserve', 3, 8)).toEqual(['refused', 8]);
    await ledger.terminate();
    await expect(ask('reserve', 4, 1, { windowMs: 1 })).rejects.toThrow(/was terminated/);
  });

  test('lives through 2,400 updates, 12 at once, stays small and remembers its holds', async ({ lab }) => {
    await lab.run(setupOf(lab, 5000, turns(order(1))));
    const ledger = await ledgerOf(lab);
    await ledger.cancel();
    const claim = { rule: lab.name, key: 'everyone', amount: 1, max: 5000, windowMs: 3_600_000 };
    const update = (action, id) =>
      until(() => ledger.executeUpdate('book', { args: [[{ action, id, claim }]] }).catch(() => false));
    let next = 0;
    await Promise.all(
      Array.from({ length: 12 }, async () => {
        while (next < 2400) await update('take', `hold-${next++}`);
      }),
    );
    expect(await update('take', 'hold-1000')).toMatchObject([{ outcome: 'granted', used: 2400 }]);
    await update('release', 'late');
    expect(await update('take', 'late')).toMatchObject([{ outcome: 'refused' }]);
    expect((await useOf(lab)).used).toBe(2401);
    expect((await ledger.describe()).historySize).toBeLessThan(700_000);
  });
});

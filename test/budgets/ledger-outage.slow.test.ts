// A ledger whose worker is away, while runs on other task queues need it.

import { MockActivityEnvironment } from '@temporalio/testing';
import { describe, expect } from 'vitest';
import { ledgerActivities } from '../../dist/esm/activities/ledger-activities.js';
import { LedgerClient } from '../../dist/esm/activities/ledger-client.js';
import { MOVED } from '../../dist/esm/history/ledger-health.js';
import { test, until } from '../support/lab.js';
import { all } from '../support/long-runs.js';
import { setupOf, useOf } from '../support/shared-budgets.js';
import { order, turns } from '../support/shop.js';

async function ledgerOf({ temporal, name }) {
  const query = `WorkflowId STARTS_WITH 'loop-veto-budget/${name}/'`;
  const { workflowId } = await until(async () => (await all(temporal.workflow.list({ query })))[0]);
  return temporal.workflow.getHandle(workflowId);
}

describe.concurrent('a ledger', () => {
  test('with no worker moves to the queue of a run that needs it, with every hold once', async ({ lab }) => {
    const setup = setupOf(lab, 10, turns(order(1)));
    await lab.run(setup);
    await lab.close();
    const queues = ['second', 'third'].map((name) => `${lab.name}-${name}`);
    for (const taskQueue of queues) await lab.worker({ ...setup, options: { taskQueue } });
    const results = await Promise.all(
      Array.from({ length: 12 }, async (_, n) => (await lab.start({ taskQueue: queues[n % 2] })).result()),
    );
    expect(results.flatMap(({ vetoes }) => vetoes.map(({ reason }) => reason))).toEqual(
      Array(3).fill(expect.stringContaining('10 of 10 used')),
    );
    expect([lab.ran.length, await useOf(lab)]).toEqual([10, expect.objectContaining({ used: 10 })]);
    expect((await (await ledgerOf(lab)).describe()).taskQueue).toBeOneOf(queues);
  });

  test('whose mover died after closing it goes on with its holds, and with a release it had not read', async ({
    lab,
  }) => {
    const setup = setupOf(lab, 10, turns(order(4)));
    await lab.run(setup);
    const ledger = await ledgerOf(lab);
    const claim = { rule: lab.name, key: 'everyone', amount: 5, max: 10, windowMs: 3_600_000 };
    await ledger.executeUpdate('book', { args: [[{ action: 'take', id: 'other', claim }]] });
    await lab.close();
    await ledger.signal('release', [{ action: 'release', id: 'other', claim }]);
    await ledger.terminate(MOVED);
    expect(await useOf(lab)).toEqual(expect.not.objectContaining({ broken: expect.anything() }));

    await lab.run(setup);
    const { vetoes } = await (await lab.start()).result();
    expect([lab.quantities, vetoes[0].reason]).toEqual([[4, 4], expect.stringContaining('8 of 10 used')]);
  });

  test('that does not answer is still told what a request has cost', async ({ lab }) => {
    await lab.run(setupOf(lab, 10, turns(order(4))));
    await lab.close();
    const env = new MockActivityEnvironment({ attempt: 1, taskQueue: lab.name }, { client: lab.temporal });
    const claim = { rule: lab.name, key: 'everyone', amount: 3, max: 10, windowMs: 3_600_000 };
    const input = { firstRunId: 'run', call: 1, args: 'tokens', claim };
    await expect(env.run(ledgerActivities(new LedgerClient())['loop-veto:spend'], input)).rejects.toThrow();
    expect((await useOf(lab)).used).toBe(7);
  });
});

import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { chatThatLosesAWrite, filesIn, shopWithRecord } from '../support/archived.js';
import { until } from '../support/lab.js';
import { auditOf } from '../support/own-namespace.js';
import { order, turns } from '../support/shop.js';

const idsIn = async ({ temporal }) => {
  const ids = new Set();
  for await (const { workflowId } of temporal.workflow.list()) ids.add(workflowId.replace(/\/.*/s, ''));
  return [...ids].sort();
};

test("erase deletes a user's runs, earlier executions, records and files, and nobody else's", async ({
  onTestFinished,
}) => {
  const { lab, cli, archive, listed } = await shopWithRecord(onTestFinished);
  const start = async (id, owner) => (await lab.start({ id, ...owner })).result();
  await Promise.all([
    start('bo', { user: 'Bo' }),
    start('other-ann', { user: 'Ann', tenant: 'acme' }),
    start('nobody'),
  ]);
  // The chat takes on its user only after it has rolled over and lost a write.
  const write = await chatThatLosesAWrite(lab, 'ann-chat', [{}, {}, { user: 'Ann' }]);
  const open = await lab.start({ id: 'ann-open', user: 'Ann', idle: '1h' });
  await open.answer();
  const erase = (...more) => cli('erase', '--user', 'Ann', '--by', 'Dee', '--archive', archive, ...more);

  await listed(2);
  await cli('archive', archive);
  const refused = await erase('--yes');
  expect([refused.status, refused.stderr]).toEqual([
    2,
    expect.stringMatching(new RegExp(`open.*ann-open.*resolve.*${write.id}`)),
  ]);
  await lab.client.cancel('ann-open');
  await lab.client.resolve(write.id, { happened: false, by: 'Cy' });
  await listed(0);
  await cli('archive', archive);

  const [ids, files] = [await idsIn(lab), filesIn(archive)];
  const planned = await erase();
  expect(planned).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/ann-chat +run.*ann-open.*record/s),
    stderr: expect.stringContaining('acme'),
  });
  expect([await idsIn(lab), filesIn(archive)]).toEqual([ids, files]);

  expect(await erase('--yes')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('Erased 2 runs and 1 record.'),
  });
  await until(async () => String(await idsIn(lab)) === 'bo,loop-veto-erasure,nobody,other-ann');
  await cli('archive', archive);
  expect([...new Set(fs.readdirSync(archive).map((name) => name.split(/[._]/)[0]))]).toEqual([
    'archive',
    'bo',
    'loop-veto-erasure',
    'nobody',
    'other-ann',
  ]);
  const [row] = (await auditOf(lab)).filter(({ kind }) => kind === 'erasure');
  expect(row).toMatchObject({ status: 'erased', approver: 'Dee', reason: '2 runs and 1 record of a user' });
  expect(JSON.stringify(row)).not.toMatch(/ann/i);
  expect(await erase('--yes')).toMatchObject({ status: 2, stderr: expect.stringContaining('need that --tenant') });
  expect(fs.existsSync(path.join(archive, 'archive.state'))).toBe(true);
});

test("a shared budget goes on counting what an erased tenant's runs spent", async ({ onTestFinished }) => {
  const { lab, cli } = await shopWithRecord(onTestFinished);
  const hooks = (lv) => [
    lv.budget({ name: 'all', tool: 'order', amount: (args) => args.quantity, max: 10, per: () => 'all', window: '1d' }),
  ];
  await lab.deploy({ hooks, replies: turns(order(8)) });
  await (await lab.start({ id: 'theirs', tenant: 'acme', user: 'Ann' })).result();
  await until(async () => (await idsIn(lab)).includes('theirs'));
  expect((await cli('erase', '--by', 'Dee')).status).toBe(2);
  expect((await cli('erase', '--tenant', 'acme', '--by', 'Dee', '--yes')).stdout).toContain(
    'Erased 1 run and 0 records.',
  );
  await expect(lab.client.trace('theirs')).rejects.toMatchObject({ code: 'not_found' });
  expect((await (await lab.start()).result()).vetoes).toMatchObject([{ by: 'all' }]);
});

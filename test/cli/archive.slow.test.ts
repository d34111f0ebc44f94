import fs from 'node:fs';
import path from 'node:path';
import { readHistoryFile } from 'loop-veto/client';
import { expect, test } from 'vitest';
import { chatThatLosesAWrite, filesIn, shopWithRecord } from '../support/archived.js';
import { example, ROOT } from '../support/cli.js';
import codec from '../support/codec.js';
import { until } from '../support/lab.js';

const NO_SERVER = ['--address', '127.0.0.1:9'];
const stricter = (name) => ({
  'strict/agent.ts': `
    import { budget, defineAgent } from 'loop-veto';
    import { z } from 'zod';
    export default defineAgent({
      name: '${name}', instructions: 'Be brief.',
      tools: { order: { description: 'Order.', input: z.object({ quantity: z.number() }) } },
      hooks: [budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 5 })],
    });`,
});

test('an archive gives the same trace, audit and back-test as the server did, and holds payloads encoded', async ({
  onTestFinished,
}) => {
  const sealed = { dataConverter: { payloadCodecs: [codec] }, files: stricter };
  const { lab, cli, archive, listed } = await shopWithRecord(onTestFinished, sealed);
  const write = await chatThatLosesAWrite(lab, '../A "chat"');
  await lab.client.resolve(write.id, { happened: true, by: 'Ann' });
  await (await lab.client.forTenant('acme').start(lab.name, { id: 'task', prompt: 'Go.' })).result();
  await lab.client.pause(lab.name, { by: 'Ann' });
  await lab.client.resume(lab.name, { by: 'Bo' });
  await lab.client.pause(lab.name, { by: 'Cy', tool: 'pay' });
  await listed(1);

  const commands = [
    ['trace', '../A "chat"', 'task', '--json'],
    ['audit', '--since', '1h', '--csv'],
    ['audit', '--since', '1h', '--json', '--tenant', 'acme', '--agent', lab.name],
    ['backtest', 'strict', '--json'],
  ];
  const read = async (...more) => {
    const results = await Promise.all(
      commands.map((args) => cli(...args, '--codec', path.join(ROOT, 'test/support/codec.ts'), ...more)),
    );
    return results.map(({ status, stdout }) => ({ status, stdout }));
  };
  const before = await read();
  expect(before.map(({ status }) => status)).toEqual([0, 0, 0, 0]);
  expect(JSON.parse(before[0].stdout)[0].executions).toBeGreaterThan(1);
  expect(before[1].stdout).toMatch(/"happened".*"resumed".*"Cy"/s);
  expect(JSON.parse(before[3].stdout).changes).toMatchObject([{ args: { quantity: 7 }, after: 'vetoed' }]);

  const [first, second] = await Promise.all([cli('archive', archive), cli('archive', archive)]);
  expect([first.status, second.status, first.stderr]).toEqual([0, 0, '']);
  expect((await cli('archive', archive)).stdout).toMatch(/^Copied 0 executions/);
  expect(await read('--archive', archive, ...NO_SERVER)).toEqual(before);
  expect(await read('--archive', archive)).toEqual(before);

  const files = filesIn(archive).map((name) => path.join(archive, name));
  expect(files.filter((file) => !/\.(json|info|state)$/.test(file))).toEqual([]);
  for (const file of files.filter((each) => each.endsWith('.json')))
    expect(readHistoryFile(file).events.length).toBeGreaterThan(0);
  const payloads = files.flatMap((file) => [...fs.readFileSync(file, 'utf8').matchAll(/"data":"([^"]+)"/g)]);
  expect(payloads.map(([, data]) => Buffer.from(data, 'base64')).join()).not.toContain('secret receipt');
});

test('a pass that was cut off is mended, a lapse is told of, and the server adds what is new', async ({
  onTestFinished,
}) => {
  const { lab, cli, archive, listed } = await shopWithRecord(onTestFinished);
  const run = async (id) => (await lab.start({ id })).result();
  await run('old');
  await listed(0);
  await cli('archive', archive);
  const history = path.join(
    archive,
    filesIn(archive).find((name) => name.endsWith('.json')),
  );
  const whole = fs.readFileSync(history, 'utf8');
  fs.renameSync(history, `${history}.1.partial`);
  const state = path.join(archive, 'archive.state');
  fs.writeFileSync(
    state,
    JSON.stringify({
      ...JSON.parse(fs.readFileSync(state)),
      complete: { from: 0, until: Date.now() - 3 * 86_400_000 },
    }),
  );
  expect(await cli('archive', archive)).toMatchObject({
    status: 3,
    stderr: expect.stringContaining("longer ago than the namespace's retention"),
  });
  expect([JSON.parse(fs.readFileSync(history, 'utf8')), filesIn(archive).length]).toEqual([JSON.parse(whole), 3]);

  const { namespace } = lab.temporal.options;
  await lab.temporal.workflowService.deleteWorkflowExecution({ namespace, workflowExecution: { workflowId: 'old' } });
  await until(() =>
    lab.client.trace('old').then(
      () => false,
      () => true,
    ),
  );
  await run('new');
  const audit = await cli('audit', '--since', '1h', '--json', '--archive', archive);
  expect([audit.status, audit.json().map((row) => row.run)]).toEqual([0, ['old', 'old', 'new', 'new']]);
  const longer = await cli('audit', '--since', '2d', '--json', '--archive', archive, ...NO_SERVER);
  expect([longer.status, longer.json()[0].reason]).toEqual([3, expect.stringContaining('does not reach back')]);
  expect(longer.stderr).toContain('from the archive alone');

  fs.writeFileSync(history, whole.slice(0, 500));
  expect((await cli('trace', 'old', '--archive', archive)).stderr).toContain(`${history} cannot be read`);
  expect(await cli('trace', 'old', '--archive', example('starter'))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('is no archive'),
  });
});

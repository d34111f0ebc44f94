// Users, roles, tenants and late outcomes, on the command line and at the terminal's prompt.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { cliIn, ROOT, writeFiles } from '../support/cli.js';
import { scratchFolder, shared, unique, until } from '../support/lab.js';

const filesFor = (...tools) => ({
  'desk/agent.ts': `
    import { approval, defineAgent } from 'loop-veto';
    import { z } from 'zod';
    const tool = { description: 'Do it.', input: z.object({ cents: z.int().default(500) }) };
    export default defineAgent({
      name: 'desk',
      instructions: 'Help.',
      tools: { buy: tool, refund: tool, pay: tool },
      hooks: [
        approval({ name: 'confirm', tool: 'buy', from: 'user' }),
        approval({ name: 'anybody', tool: 'refund' }),
        approval({ name: 'finance', tool: 'pay', from: 'finance', count: 2 }),
      ],
    });`,
  'desk/tools.ts': `
    import { defineTools, later } from 'loop-veto/worker';
    import agent from './agent.js';
    export default defineTools(agent, {
      buy: () => 'bought',
      refund: () => 'refunded',
      pay: (_args, { id }) => (console.log('paying', id), later({ timeout: '1h' })),
    });`,
  'desk/script.json': [{ calls: tools.map((tool) => ({ tool })) }, 'Done.'],
});

test("two people approve a tenant's payment, and its outcome comes later", async () => {
  const cli = cliIn(writeFiles(scratchFolder(), filesFor('pay')), { TEMPORAL_ADDRESS: shared.address });
  const [id, queue, tenant] = [unique('pay'), ['--task-queue', unique('queue')], ['--tenant', unique('acme')]];
  const stranger = ['--tenant', unique('other')];
  const worker = cli('worker', 'desk', '--script', 'desk/script.json', ...queue);
  onTestFinished(() => worker.stop());
  const run = cli('start', 'desk', 'Pay.', '--id', id, '--user', 'Uma', '--wait', '--json', ...queue, ...tenant);
  await until(() => run.output.stderr.includes(`approve ${id}#1 --by <name> --role finance`));

  const approve = (by, ...flags) => cli('approve', id, '--by', by, '--role', 'staff', '--role', 'finance', ...flags);
  const refused = [
    await approve('Ann', ...stranger),
    await approve('Uma'),
    await approve('Ann', '--seen', '0'),
    await cli('deny', id, '--by', 'Ann'),
    await cli('complete', `${id}@0`),
  ];
  expect(refused.map(({ status }) => status)).toEqual([2, 2, 2, 2, 2]);
  expect(refused[0].stderr).toContain('There is no run');
  expect((await approve('Ann', '--seen', '1', ...tenant)).stderr).toContain('It has 1 of the 2 approvals');
  const listed = await until(async () => (await cli('approvals', ...tenant)).stdout);
  expect(listed).toMatch(/2 people with the role finance, not Uma +Ann +1 +pay/);
  expect((await cli('runs', '--json', ...stranger)).json()).toEqual([]);

  await approve('Bo');
  const [, call] = await until(() => /paying (\S+)/.exec(worker.output.stdout));
  expect((await cli('complete', call, '--result', 'null', ...tenant)).status).toBe(0);
  expect((await run).json()).toMatchObject({ ended: 'no_tool_calls', effects: [{ tool: 'pay' }] });
  expect((await cli('trace', id, '--json', ...tenant)).json().turns[0].calls).toMatchObject([{ result: 'null' }]);
});

// util-linux's `script` gives the command a terminal.
describe.runIf(process.platform === 'linux')('the prompt of `run`', () => {
  function atTerminal(files, flags = '') {
    const where = `--script desk/script.json --address ${shared.address} --task-queue ${unique('queue')}`;
    const command = `"$NODE" "$ROOT/dist/esm/cli/main.js" run desk Go. ${where} ${flags}`;
    const cwd = writeFiles(scratchFolder(), files);
    const env = { PATH: process.env.PATH, HOME: process.env.HOME, NO_COLOR: '1', NODE: process.execPath, ROOT };
    const child = spawn('script', ['-qec', command, '/dev/null'], { cwd, env });
    onTestFinished(() => void child.kill());
    const closed = once(child, 'close');
    let screen = '';
    child.stdout.on('data', (text) => {
      screen += text;
    });
    return {
      cli: cliIn(cwd, { TEMPORAL_ADDRESS: shared.address }),
      async answer(question, keys = '') {
        await until(() => question.test(screen) || child.exitCode !== null);
        expect(screen).toMatch(question);
        child.stdin.write(keys);
      },
      end: async () => [(await closed)[0], screen],
    };
  }

  test('with no flag, puts each request of a reply to the person in turn', async () => {
    const { answer, end } = atTerminal(filesFor('buy', 'refund', 'pay'));
    await answer(/your confirmation: buy {"cents":500}.*confirm\? /s, 'y\r');
    await answer(/needs approval: refund.*approve\? /s, '{"cents":200}\r');
    await answer(/needs approval: pay.*2 people with the role finance.*withdraw it/s, 'n wrong invoice\r');
    const [status, screen] = await end();
    expect(status, screen).toBe(0);
    expect(screen).toContain('buy {"cents":500} done');
    expect(screen).toContain('refund {"cents":200} done');
    expect(screen).toMatch(/veto pay by finance: .*wrong invoice/);
  });

  test('lets a named user wait for others, and moves on when somebody else answers', async () => {
    const id = unique('run');
    const { answer, cli, end } = atTerminal(filesFor('refund', 'pay', 'buy'), `--user Uma --id ${id}`);
    await answer(/needs approval: refund.*anybody, not Uma.*withdraw it/s, '\r');
    await answer(/needs approval: pay.*withdraw it/s);
    await cli('deny', `${id}#2`, '--by', 'Ann', '--role', 'finance');
    await answer(/confirm\? /, 'n\r');
    await cli('approve', `${id}#1`, '--by', 'Ann');
    const [status, screen] = await end();
    expect(status, screen).toBe(0);
    expect(screen).toContain('refund {"cents":500} done');
    expect(screen).toContain('2 vetoed');
  });
});

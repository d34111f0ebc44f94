import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { expect, onTestFinished, test } from 'vitest';
import { cliIn, ROOT, writeFiles } from '../support/cli.js';
import { scratchFolder, shared, unique, until } from '../support/lab.js';

const FILES = {
  'desk/agent.ts': `
    import { defineAgent, veto } from 'loop-veto';
    const polite = { name: 'polite', prompt: (said) => (/rude/.test(JSON.stringify(said)) ? veto('be polite') : undefined) };
    export default defineAgent({ name: 'desk', instructions: 'Help.', tools: {}, hooks: [polite] });`,
  'desk/tools.ts': `
    import { defineTools } from 'loop-veto/worker';
    import agent from './agent.js';
    export default defineTools(agent, {});`,
  'desk/script.json': ['Good morning.'],
};
const GOES_ON = 'The conversation goes on.';

test('`start --idle` and `send` give the status of their exchange, and the conversation goes on', async () => {
  const cli = cliIn(writeFiles(scratchFolder(), FILES), { TEMPORAL_ADDRESS: shared.address });
  const [id, queue] = [unique('talk'), ['--task-queue', unique('queue')]];
  const worker = cli('worker', 'desk', '--script', 'desk/script.json', ...queue);
  onTestFinished(() => worker.stop());
  await until(() => worker.output.stderr.includes('Serving'));

  const results = [
    await cli('start', 'desk', 'Something rude.', '--id', id, '--idle', '1h', '--no-rollover', '--wait', ...queue),
    await cli('send', id, 'Hello.'),
    await cli('send', id, 'The script has no reply to this.'),
  ];
  expect(results.map(({ status, stdout, stderr }) => [status, stdout, stderr.includes(GOES_ON)])).toEqual([
    [3, '', true],
    [0, 'Good morning.\n', false],
    [1, '', true],
  ]);
  expect((await cli('cancel', id)).status).toBe(0);
});

// util-linux's `script` gives the command a terminal.
test.runIf(process.platform === 'linux')('a chat at a terminal goes on after a vetoed or failed exchange', async () => {
  const flags = `--idle 1h --script desk/script.json --address ${shared.address} --task-queue ${unique('queue')}`;
  const command = `"$NODE" "$ROOT/dist/esm/cli/main.js" run desk 'Something rude.' ${flags}`;
  const child = spawn('script', ['-qec', command, '/dev/null'], {
    cwd: writeFiles(scratchFolder(), FILES),
    env: { PATH: process.env.PATH, HOME: process.env.HOME, NO_COLOR: '1', NODE: process.execPath, ROOT },
  });
  onTestFinished(() => void child.kill());
  const closed = once(child, 'close');
  let screen = '';
  child.stdout.on('data', (text) => {
    screen += text;
  });

  const END_OF_INPUT = '\x04';
  for (const [ending, keys] of [
    ['vetoed', 'Hello.\r'],
    ['no_tool_calls', 'The script has no reply to this.\r'],
    ['failed', END_OF_INPUT],
  ]) {
    const asks = () => new RegExp(`ended ${ending}[^]*> `).test(screen);
    await until(() => asks() || child.exitCode !== null);
    expect(asks(), screen).toBe(true);
    child.stdin.write(keys);
  }
  expect(await closed).toEqual([1, null]);
});

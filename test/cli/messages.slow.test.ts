import { expect, onTestFinished, test } from 'vitest';
import { cliIn, writeFiles } from '../support/cli.js';
import { gate, scratchFolder, shared, unique } from '../support/lab.js';
import { says, startProvider } from '../support/provider.js';

const PICTURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);
const FILES = {
  'desk/agent.ts': `
    import { defineAgent } from 'loop-veto';
    export default defineAgent({ name: 'desk', instructions: 'Help.', tools: {} });`,
  'desk/tools.ts': `
    import { defineTools } from 'loop-veto/worker';
    import agent from './agent.js';
    export default defineTools(agent, {});`,
  'My Photo #1.PNG': PICTURE,
  scan: PICTURE,
  png: PICTURE,
  'empty.png': '',
  'half.png': Buffer.alloc(200 * 1024),
  'large.png': Buffer.alloc(400 * 1024),
};
const newCli = () => cliIn(writeFiles(scratchFolder(), FILES), { TEMPORAL_ADDRESS: shared.address });
const picturesIn = ({ body }) => body.messages.at(-1).content.flatMap((part) => part.image_url?.url ?? []);
const asData = (type) => `data:${type};base64,${PICTURE.toString('base64')}`;

test('`run`, `start` and `send` attach files and URLs, and `interrupt` ends one exchange', async () => {
  const asked = gate();
  const { baseUrl, requests } = await startProvider(({ messages }) =>
    messages.at(-1).content === 'Take your time.' ? () => asked.open() : says('Seen.'),
  );
  const cli = newCli();
  const [id, queue] = [unique('talk'), ['--task-queue', unique('queue')]];
  const model = ['--model', 'm', '--base-url', baseUrl, ...queue];
  const link = 'http://127.0.0.1:9/cat.webp?name=a.pdf';

  await cli('run', 'desk', 'Look.', '--attach', 'My Photo #1.PNG', '--attach', link, ...model);
  const worker = cli('worker', 'desk', ...model);
  onTestFinished(() => worker.stop());
  await cli(
    'start',
    'desk',
    'Look.',
    '--attach',
    'scan;type=image/jpeg',
    '--id',
    id,
    '--idle',
    '1h',
    '--wait',
    ...queue,
  );

  const waiting = cli('send', id, 'Take your time.', '--json');
  await asked;
  expect((await cli('interrupt', id)).status).toBe(0);
  expect([(await waiting).status, (await waiting).json().ended]).toEqual([3, 'interrupted']);

  expect((await cli('interrupt', id)).status).toBe(0);
  const last = await cli('send', id, 'And this.', '--attach', 'http://127.0.0.1:9/7;type=image/png');
  expect(last.stdout).toBe('Seen.\n');
  expect([requests[0], requests[1], requests.at(-1)].map(picturesIn)).toEqual([
    [asData('image/png'), link],
    [asData('image/jpeg')],
    ['http://127.0.0.1:9/7'],
  ]);
  await cli('cancel', id);
  expect(await cli('interrupt', unique('nobody'))).toMatchObject({ status: 2 });
});

test.for([
  [['none.png'], 'Cannot attach none.png: there is no such file'],
  [['desk'], 'it is a folder'],
  [['empty.png'], 'it is empty'],
  [['large.png'], 'it is 400 KB'],
  [['half.png', 'half.png'], 'with its attachments is 534 KB'],
  [['png'], 'does not say what kind of file it is'],
  [['http://127.0.0.1:9/7'], ';type=image/png'],
  [['ftp://127.0.0.1/a.png'], 'must be an http, https, gs or s3 URL'],
])('attaching %j is bad usage, and says why', async ([files, why]) => {
  const { status, stderr } = await newCli()('send', 'any', 'Look.', ...files.flatMap((file) => ['--attach', file]));
  expect([status, stderr]).toEqual([2, expect.stringContaining(why)]);
});

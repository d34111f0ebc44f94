// Commands against a server that is given by its address.

import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { freePort } from '../../dist/esm/cli/embedded/ports.js';
import { cliIn, example, node, ROOT, readLines, writeFiles } from '../support/cli.js';
import { shared, unique, until } from '../support/lab.js';
import { download, env, project, serving } from '../support/project.js';
import { asks, providerOf, says } from '../support/provider.js';

const milkRunAt = ({ baseUrl }) => ['run', example('groceries'), 'Milk.', '--model', 'm', '--base-url', baseUrl];

describe.concurrent('commands', () => {
  test('run shows its progress, and its exit status says how it ended', async () => {
    const { dir, cli, queue } = project();
    const id = unique('run');
    const stopped = await cli(
      'run',
      example('groceries'),
      'Milk.',
      '--on-veto',
      'stop',
      '--id',
      id,
      '--json',
      ...queue,
    );
    expect([stopped.status, stopped.json()]).toMatchObject([3, { id, ended: 'vetoed', turns: 2, messages: 6 }]);
    expect(stopped.stderr).toMatch(
      /\/workflows\/run-.*turn 2: asks for place_order\n {2}veto place_order by refuse_if_over_budget/s,
    );
    expect(readLines(path.join(dir, 'orders.jsonl'))).toMatchObject([{ quantity: 8 }]);

    const provider = await providerOf({ status: 401, body: { error: { message: 'Wrong key' } } });
    const broken = await cli(...milkRunAt(provider), ...queue);
    expect(broken).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('ModelError: The provider answered 401: Wrong key'),
    });

    // A trace is the same from the server and from a file, however an editor saved that.
    const text = download(id);
    writeFiles(dir, { 'plain.json': text, 'edited.json': `\ufeff${text.replaceAll('\n', '\r\n')}` });
    const [fromServer, ...fromFiles] = (await cli('trace', id, 'plain.json', 'edited.json', '--json')).json();
    expect(fromFiles).toEqual([fromServer, fromServer]);
    expect((await cli('trace', id)).stdout).toContain('pre refuse_if_over_budget: veto 8 already ordered');
    expect((await cli('runs', '--ended', 'vetoed', '--agent', 'groceries', '--since', '1h')).stdout).toContain(id);
  });

  test('an approval survives a killed worker, and the conversation goes on', async () => {
    const { cli, queue } = project();
    const [id, context] = [unique('refund'), '{"customerId":"c-42"}'];
    const startWorker = () => serving(cli('dev', example('refunds'), ...queue));
    const first = await startWorker();
    const answer = await cli(
      'start',
      'refunds',
      'My kettle leaks.',
      '--id',
      id,
      '--context',
      context,
      '--idle',
      '1h',
      '--wait',
      ...queue,
    );
    expect(answer).toMatchObject({ status: 0, stdout: expect.stringContaining('$49.00') });

    const sending = cli('send', id, 'So does the espresso machine.', '--json');
    const request = await until(async () => (await cli('approvals', '--json')).json().find(({ run }) => run === id));
    expect(request).toMatchObject({ tool: 'refund', args: { cents: 24_900 } });
    await first.stop('SIGKILL');
    const second = await startWorker();
    expect(
      (await cli('approve', request.id, '--by', 'Ada', '--args', '{"orderId":"A-1002","cents":20000}')).status,
    ).toBe(0);
    expect((await sending).json().effects.map(({ args }) => args.cents)).toEqual([4900, undefined, 20_000]);

    expect(await cli('deny', request.id, '--by', 'Bo')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('no longer waits'),
    });
    expect((await cli('budgets', '--json')).json()).toContainEqual(
      expect.objectContaining({ key: 'c-42', used: 24_900, left: 5100 }),
    );
    expect((await cli('cancel', id)).status).toBe(0);
    await until(async () => (await cli('trace', id, '--json')).json().ended === 'cancelled');
    expect((await second.stop()).status).toBe(0);
  });

  test('Ctrl-C cancels the run', async () => {
    const { cli, queue } = project();
    const provider = await providerOf(() => {});
    const running = cli(...milkRunAt(provider), '--json', ...queue);
    await until(() => provider.requests.length > 0);
    const { status, json } = await running.stop('SIGINT');
    expect([status, json().ended]).toEqual([3, 'cancelled']);
  });

  test('with a codec nothing is readable in history, and trace and backtest still work', async () => {
    const { dir, cli, queue } = project({}, { TEMPORAL_NAMESPACE: 'sealed' });
    const [id, codec] = [unique('sealed'), ['--codec', path.join(ROOT, 'test/support/codec.ts')]];
    const calls = [
      { tool: 'look_up_order', args: { orderId: 'Z-31337' } },
      { tool: 'look_up_order', args: { orderId: 'B-2001' } },
      { tool: 'refund', args: { orderId: 'B-2001', cents: 1 } },
      { tool: 'refund', args: { orderId: 'Z-31337', cents: 1 } },
    ];
    const provider = await providerOf(asks(...calls), { status: 401, raw: 'I dislike SECRET-PROMPT' }, says('Never.'));
    const model = ['--model', 'm', '--base-url', provider.baseUrl];
    const run = await cli(
      'run',
      example('refunds'),
      'SECRET-PROMPT',
      '--id',
      id,
      '--context',
      '{"customerId":"c-ZQ77"}',
      ...model,
      ...codec,
      ...queue,
    );
    expect(run).toMatchObject({ status: 1, stderr: expect.stringContaining('I dislike SECRET-PROMPT') });

    const text = download(id, 'sealed');
    const readable = text.replace(/"data": "(.*?)"/g, (_, data) => atob(data));
    for (const secret of ['SECRET-PROMPT', 'Z-31337', 'c-ZQ77', 'must succeed first', 'no such order'])
      expect(readable).not.toContain(secret);
    writeFiles(dir, { 'sealed.json': text });
    for (const source of [id, 'sealed.json']) {
      expect((await cli('trace', source, ...codec)).stdout).toMatch(
        /SECRET-PROMPT.*no such order.*must succeed first.*I dislike/s,
      );
    }
    expect(await cli('trace', 'sealed.json')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('give that codec'),
    });
    expect((await cli('backtest', example('refunds'), 'sealed.json', '--json', ...codec)).json()).toMatchObject({
      runs: 1,
      changes: [],
    });
  });

  test("the example's client script prints a typed result", async () => {
    const { dir, cli } = project();
    const worker = await serving(cli('dev', example('groceries')));
    const { stdout } = await node(
      [path.join(ROOT, 'node_modules/jiti/lib/jiti-cli.mjs'), `${example('groceries')}/client.ts`],
      { cwd: dir, env },
    );
    await worker.stop();
    expect(stdout).toMatch(
      /ended no_tool_calls.*\nordered 8 x milk\nordered 4 x milk\nvetoed by refuse_if_over_budget/,
    );
  });

  test('start says at once that no worker is there', async () => {
    const { cli } = project();
    const waiting = cli('start', unique('nobody'), 'Hello.', '--wait');
    await until(() => waiting.output.stderr.includes('No worker is polling the task queue nobody-'));
    expect(await waiting).toMatchObject({ status: 1, stderr: expect.stringContaining('withdraws it') });
  });
});

const AGENT = fs.readFileSync(`${example('starter')}/agent.ts`, 'utf8');
const STARTER = Object.fromEntries(
  ['agent.ts', 'tools.ts', 'script.json'].map((name) => [
    `a/${name}`,
    fs.readFileSync(`${example('starter')}/${name}`),
  ]),
);
const RUN = ['run', 'a', 'Hello.'];

describe.concurrent('bad input gets a short message that names its cause', () => {
  test.for([
    ['a missing folder', {}, ['run', 'nowhere', 'Hello.'], /no folder nowhere/],
    ['a missing file', { 'b/agent.ts': AGENT }, ['run', 'b', 'Hello.'], /no file b\/tools.ts/],
    [
      'an agent that does not compile',
      { 'a/agent.ts': 'export default {{' },
      RUN,
      /Cannot load a\/agent.ts: .*agent.ts:1/,
    ],
    ['an agent that is none', { 'a/agent.ts': 'export default 1' }, RUN, /export default defineAgent/],
    ['a Node module', { 'a/agent.ts': `import 'node:fs';\n${AGENT}` }, RUN, /a\/agent.ts imports node:fs.*tools.ts/],
    ['a Node global', { 'a/agent.ts': `process.env.HOME;\n${AGENT}` }, RUN, /sandbox, where process is not defined/],
    ['a tool with no function', { 'a/agent.ts': AGENT.replaceAll('grant_credits', 'other') }, RUN, /declares other/],
    [
      'an illegal tool name',
      { 'a/agent.ts': AGENT.replace('grant_credits:', "'a b':") },
      RUN,
      /"a b" is no legal tool name/,
    ],
    ['a script that is no JSON', { 'a/script.json': '[' }, RUN, /script.json is not JSON/],
    ['a script with a misspelt key', { 'a/script.json': [{ call: [] }] }, RUN, /script.json is not valid: 0: .*"call"/],
    ['a context that is no JSON', {}, [...RUN, '--context', '{a'], /--context.*JSON/],
    ['a context that does not fit', {}, ['run', example('refunds'), 'Hello.', '--context', '{}'], /customerId/],
    ['an empty prompt', {}, ['start', 'starter', ' '], /prompt: must not be empty/],
    ['a duration with no unit', {}, [...RUN, '--idle', '30'], /no duration/],
    ['no model', {}, ['worker', 'a'], /No model. Give --model/],
    ['no key', {}, [...RUN, '--model', 'm'], /OPENAI_API_KEY/],
    ['an empty base URL', {}, [...RUN, '--model', 'm', '--base-url', ''], /must be an http or https URL/],
    ['an unknown namespace', {}, ['runs', '--namespace', 'nowhere'], /no namespace nowhere/],
    ['an unknown id', {}, ['trace', 'nobody'], /no run nobody/],
    ['a file that is no history', {}, ['trace', 'a/script.json'], /is no Temporal history/],
    ['a folder that is taken', {}, ['init', 'a'], /exists already/],
  ])('for %s', async ([, files, args, message]) => {
    const { status, stdout, stderr } = await project({ ...STARTER, ...files }).cli(...args);
    expect(stderr).toMatch(message);
    expect(stderr.trim().split('\n').length).toBeLessThan(3);
    expect([status, stdout]).toEqual([2, '']);
  });

  test.for([['runs'], ['worker', 'a', '--script', 'a/script.json']])('for %s with no server', async (args) => {
    const address = `127.0.0.1:${await freePort()}`;
    const { status, stderr } = await project(STARTER).cli(...args, '--address', address);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`No Temporal server answers at ${address}`)]);
  });
});

test('a profile gives the address, the namespace and an API key', async () => {
  const { dir } = project({
    'temporal.toml': `[profile.team]\naddress = "${shared.address}"\nnamespace = "bare"\napi_key = "key"\n[profile.team.tls]\ndisabled = true\n[profile.tls]\naddress = "${shared.address}"\napi_key = "key"\n`,
  });
  const cli = cliIn(dir, { TEMPORAL_CONFIG_FILE: path.join(dir, 'temporal.toml') });
  expect((await cli('trace', 'nobody', '--profile', 'team')).stderr).toContain('in namespace bare');
  // A key turns TLS on, which this server does not speak.
  expect((await cli('runs', '--profile', 'tls')).stderr).toContain('No Temporal server answers');
});

// Commands with no server given.
import fs from 'node:fs';
import path from 'node:path';
import { Connection } from '@temporalio/client';
import { describe, expect, test } from 'vitest';
import { isListening } from '../../dist/esm/cli/embedded/ports.js';
import { cliIn, node, ROOT, readLines } from '../support/cli.js';
import { scratchFolder, shared, until } from '../support/lab.js';
import { asks, says, startProvider, turnOf } from '../support/provider.js';

const project = (env) => {
  const dir = scratchFolder();
  return { dir, cli: cliIn(dir, { TEMPORAL_CLI_PATH: shared.cli, ...env }) };
};
const uiPortIn = (text) => Number(/http:\/\/127\.0\.0\.1:(\d+)/.exec(text)[1]);

/** A Temporal CLI whose first starts crash, after making the database's file and before making its tables. */
function crashingCli(crashes) {
  const file = path.join(scratchFolder(), 'temporal');
  const script = `#!/bin/sh
    echo >> "$0.starts"
    [ "$(wc -l < "$0.starts")" -gt ${crashes} ] && exec "${shared.cli}" "$@"
    touch .loop-veto/temporal.db
    { echo 'a log line'; echo 'panic: the cause'; yes 'a frame of the stack' | head -100; } >&2
    exit 2`;
  fs.writeFileSync(file, script, { mode: 0o755 });
  return file;
}

// With a server on the usual port, commands use that one and start none.
describe.skipIf(await isListening(7233))('the embedded server', () => {
  test('demo runs both scenarios, scripted and live, and leaves no server behind', async () => {
    const milk = { tool: 'place_order', args: { item: 'milk', quantity: 8 } };
    const { baseUrl } = await startProvider((body) => (turnOf(body) === 1 ? asks(milk, milk) : says('Only 8.')));
    const { dir, cli } = project({ LOOP_VETO_MODEL: 'm', OPENAI_BASE_URL: baseUrl });
    const { status, stdout, stderr } = await cli('demo');
    expect(stdout).toContain('scripted: 2 runs · 6 turns · 15 messages\nlive: 2 runs · 3 turns · 11 messages');
    expect(readLines(path.join(dir, 'orders.jsonl')).map((order) => order.quantity)).toEqual([8, 8, 4, 8, 8]);
    expect(fs.readFileSync(path.join(dir, 'loop-veto-demo.html'), 'utf8')).toContain('over the budget of 12');
    expect([status, await isListening(uiPortIn(stderr))]).toEqual([0, false]);
  });

  test('commands at once share it, and a later one finds their runs', async () => {
    const { cli } = project();
    await cli('init', 'my agent');
    const runs = await Promise.all(['a', 'b', 'c'].map((id) => cli('run', 'my agent', 'Go.', '--id', id)));
    expect(runs.map(({ status }) => status)).toEqual([0, 0, 0]);
    const listed = (await cli('runs', '--json')).json();
    expect(listed.map(({ id, agent, ended }) => `${id} ${agent} ${ended}`).sort()).toEqual(
      ['a', 'b', 'c'].map((id) => `${id} my-agent no_tool_calls`),
    );
  });

  test.for(['SIGINT', 'SIGKILL'])('it keeps runs for years, and stops when dev gets %s', async (signal) => {
    const { cli } = project();
    await cli('init', 'agent');
    const dev = cli('dev', 'agent');
    const [, address] = await until(() => /Serving agent on (\S+)\. /.exec(dev.output.stderr));
    const connection = await Connection.connect({ address });
    const { config } = await connection.workflowService.describeNamespace({ namespace: 'default' });
    await connection.close();
    expect(Number(config.workflowExecutionRetentionTtl.seconds)).toBe(3650 * 86_400);
    const [, link] = await until(() => /Console: (\S+)/.exec(dev.output.stderr));
    expect(await (await fetch(link)).text()).toContain('Your name');
    const { stderr } = await dev.stop(signal);
    await until(async () => !(await isListening(uiPortIn(stderr))));
  });

  test('a CLI that is missing or broken is named', async () => {
    expect((await project({ TEMPORAL_CLI_PATH: '/no/temporal' }).cli('runs')).stderr).toContain(
      'names /no/temporal, which is no file',
    );
    expect((await project({ TEMPORAL_CLI_PATH: process.execPath }).cli('runs')).stderr).toContain(
      'did not start a server',
    );
  });

  test.for([
    [1, { status: 0, stdout: '[]\n' }],
    [99, { stderr: expect.stringMatching(/did not start a server: panic: the cause\n$/) }],
  ])('one that crashes in %i starts is tried again, or else the cause is named', async ([crashes, outcome]) => {
    expect(await project({ TEMPORAL_CLI_PATH: crashingCli(crashes) }).cli('runs', '--json')).toMatchObject(outcome);
  });

  test('a crash at the start leaves the stored runs alone', async () => {
    const { dir, cli } = project();
    await cli('demo');
    const { stdout } = await cliIn(dir, { TEMPORAL_CLI_PATH: crashingCli(1) })('runs', '--json');
    expect(JSON.parse(stdout)).toHaveLength(2);
  });

  test('on Windows, a command says how to get a server', async () => {
    const windows = "data:text/javascript,Object.defineProperty(process, 'platform', { value: 'win32' })";
    const args = ['--import', windows, path.join(ROOT, 'dist/esm/cli/main.js'), 'runs'];
    expect(await node(args, { cwd: scratchFolder() })).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('On Windows, run `temporal server start-dev`'),
    });
  });
});

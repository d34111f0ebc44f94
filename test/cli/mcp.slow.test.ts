import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { createWorker } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { example, ROOT } from '../support/cli.js';
import { scratchFolder, test, unique, until } from '../support/lab.js';
import { mcpClient, REVISIONS, YES } from '../support/mcp-clients.js';
import { env, project, serving } from '../support/project.js';
import { callsOf, look, order, statuses } from '../support/shop.js';

const FILES = {
  'a/agent.ts': `
    import { approval, budget, defineAgent } from 'loop-veto';
    import { z } from 'zod';
    const input = z.object({ quantity: z.number() });
    export default defineAgent({
      name: 'shop',
      instructions: '',
      onVeto: 'continue',
      context: z.object({ shop: z.string() }),
      tools: { order: { description: 'Order.', input }, look: { description: 'Look.', input, effect: 'read' } },
      hooks: [
        budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 12 }),
        approval({ name: 'confirm', tool: 'order', from: 'user', when: (args) => args.quantity > 5 }),
        { name: 'polite', reply() {} },
      ],
    });`,
  'a/tools.ts': `
    import { existsSync } from 'node:fs';
    import { setTimeout } from 'node:timers/promises';
    import { defineTools } from 'loop-veto/worker';
    import agent from './agent.js';
    console.log('loading');
    async function act({ quantity }, { context }) {
      console.log('acting');
      process.stdout.write('still acting\\n');
      while (quantity === 3 && !existsSync('go')) await setTimeout(50);
      console.log('acted');
      return context.shop + ' did ' + quantity;
    }
    export default defineTools(agent, { order: act, look: act });`,
};
const MAIN = path.join(ROOT, 'dist/esm/cli/main.js');
const NEEDED = ['--context', '{"shop":"north"}', '--unchecked', 'polite'];
const server = (cwd, args, more) => ({
  command: process.execPath,
  args: [MAIN, 'mcp', ...args],
  cwd,
  env: { ...env, ...more },
});

describe('loop-veto mcp', () => {
  test.for(REVISIONS)(
    'serves a client of revision %s with no model, and goes on with --id',
    async (revision, { lab }) => {
      const { dir, queue } = project(FILES);
      const id = unique('run');
      const command = server(dir, ['a', ...NEEDED, ...queue, '--id', id, '--user', 'ada', '--tenant', 'acme']);
      const { client, call, seen } = await mcpClient(revision, { ...command, ask: () => YES });
      expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['order', 'look']);
      expect(await call(order(8))).toEqual({ text: 'north did 8', isError: false });
      expect(await call(look('all'))).toEqual({ text: expect.stringContaining('quantity'), isError: true });
      await client.close();
      expect(seen.errors).toEqual([]);
      expect(seen.stderr).toMatch(/loading.*acting\nstill acting/s);

      const next = await mcpClient(revision, command);
      expect(await next.call(order(5))).toEqual({ text: expect.stringContaining('12'), isError: true });
      expect(statuses(callsOf(await lab.client.forTenant('acme').trace(id)))).toEqual(['done', 'invalid', 'vetoed']);
    },
  );

  test('finishes and records a write after its client has left, and then exits', async ({ lab }) => {
    const { dir, queue } = project(FILES);
    const { command, args, ...options } = server(dir, ['a', ...NEEDED, ...queue]);
    const child = spawn(command, args, options);
    let said = '';
    child.stderr.on('data', (chunk) => {
      said += chunk;
    });
    const params = { name: 'order', arguments: { quantity: 3 } };
    child.stdin.write(`${JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params })}\n`);
    await until(() => said.includes('acting'));
    for (const pipe of [child.stdin, child.stdout, child.stderr]) pipe.destroy();
    await once(child.stdin, 'close');
    fs.writeFileSync(path.join(dir, 'go'), '');
    expect(await once(child, 'exit')).toEqual([0, null]);
    expect(statuses(callsOf(await lab.client.trace(/as run (\S+)/.exec(said)[1])))).toEqual(['done']);
  });

  test("guards somebody else's server, whose tools come from mcp()", async () => {
    const { dir, queue } = project();
    const NOTES_DIR = scratchFolder();
    const command = server(dir, [example('notes'), '--on-veto', 'continue', ...queue], { NOTES_DIR });
    const { client, call } = await mcpClient(REVISIONS[0], command);
    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['read_text_file', 'write_file']);
    const write = (file) => call({ tool: 'write_file', args: { path: file, content: 'milk' } });
    expect(await write('drafts/list.txt')).toMatchObject({ isError: false });
    expect(await write('list.txt')).toEqual({ text: expect.stringContaining('only directly under'), isError: true });
    const move = { tool: 'move_file', args: { source: 'drafts/list.txt', destination: 'list.txt' } };
    expect(await call(move)).toMatchObject({ isError: true });
    expect(await call({ tool: 'read_text_file', args: { path: 'drafts/list.txt' } })).toEqual({
      text: 'milk',
      isError: false,
    });
    expect(fs.readdirSync(NOTES_DIR)).toEqual(['drafts']);
  });

  test.for([
    ['a hook that it cannot apply', NEEDED.slice(0, 2), /polite.*unchecked/],
    ['a context that does not fit', NEEDED.slice(2), /context does not fit/],
  ])('does not start with %s', async ([, flags, stderr]) => {
    const ended = await project(FILES).cli('mcp', 'a', ...flags);
    expect(ended).toMatchObject({ status: 2, stdout: '', stderr: expect.stringMatching(stderr) });
  });
});

describe('a worker with no model', () => {
  const callOn = (lab, taskQueue) =>
    lab.client.call('shop', {
      id: unique('run'),
      ...look(1),
      context: { shop: 'north' },
      unchecked: ['polite'],
      taskQueue,
    });

  test('starts from the CLI only with --no-model, and serves only gated runs', async ({ lab }) => {
    const { cli, queue } = project(FILES);
    expect(await cli('worker', 'a', ...queue)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--no-model'),
    });
    const { stop } = await serving(cli('worker', 'a', '--no-model', ...queue));
    try {
      expect(await callOn(lab, queue[1])).toMatchObject({ status: 'done', text: 'north did 1' });
      const { result } = await lab.client.start('shop', {
        prompt: 'Go.',
        context: { shop: 'north' },
        taskQueue: queue[1],
      });
      await expect(result()).rejects.toThrow(/needs a model, and its worker has none/);
    } finally {
      await stop();
    }
  });

  test('is what createWorker makes of a folder with no model.ts', async ({ lab }) => {
    const { dir, queue } = project(FILES);
    const worker = await createWorker({ ...lab.base, agents: [path.join(dir, 'a')], taskQueue: queue[1] });
    expect(await worker.runUntil(callOn(lab, queue[1]))).toMatchObject({ status: 'done' });
  });
});

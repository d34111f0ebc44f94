import path from 'node:path';
import { expect } from 'vitest';
import { readLines } from '../support/cli.js';
import { test, until } from '../support/lab.js';
import { project, serving } from '../support/project.js';

const agentOf = (name) => `
import { budget, defineAgent, oneAtATime } from 'loop-veto';
import { z } from 'zod';
export default defineAgent({
  name: '${name}',
  instructions: 'Pay.',
  tools: { pay: { description: 'Pay.', input: z.object({ ref: z.string() }) } },
  hooks: [
    oneAtATime({ name: '${name}-turns', tool: 'pay', key: () => 'all' }),
    budget({ name: '${name}-shared', tool: 'pay', amount: () => 1, max: 6, per: () => 'all', window: '1d' }),
  ],
});`;

/** The third payment acts, and then its worker dies. */
const TOOLS = `
import fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { defineTools } from 'loop-veto/worker';
import agent from './agent.js';
const note = (line) => fs.appendFileSync('paid.jsonl', JSON.stringify(line) + '\\n');
export default defineTools(agent, {
  async pay({ ref }, { workflowId }) {
    note({ begins: workflowId + ref });
    await setTimeout(100);
    note({ ends: workflowId + ref });
    if (fs.readFileSync('paid.jsonl', 'utf8').match(/ends/g).length === 3) process.kill(process.pid, 'SIGKILL');
    return 'paid';
  },
});`;

test('an outside loop and our own share a budget and a lock, while the worker dies and calls come twice', async ({
  lab,
}) => {
  const { name, client } = lab;
  const pay = (ref) => ({ tool: 'pay', args: { ref } });
  const script = [{ calls: [pay('1'), pay('2'), pay('3')] }, 'Done.'];
  const { dir, cli } = project({ 'a/agent.ts': agentOf(name), 'a/tools.ts': TOOLS, 'script.json': script });
  const serve = () => serving(cli('worker', 'a', '--script', 'script.json'));
  const first = cli('worker', 'a', '--script', 'script.json');
  await serving(first);

  async function outsideLoop(id) {
    const insist = (request) =>
      until(() =>
        client.call(name, request).then(
          ({ status }) => status !== 'waiting' && status,
          () => false,
        ),
      );
    for (const ref of ['1', '2', '3']) {
      const request = { id, callId: ref, ...pay(ref) };
      await Promise.all([insist(request), insist(request)]);
    }
  }
  const own = async () => (await lab.start()).result();
  const loops = Promise.all([outsideLoop(`${name}-x`), outsideLoop(`${name}-y`), own(), own()]);
  await first;
  const second = await serve();
  const lost = await until(async () => (await client.unknowns({ agent: name }))[0]);
  await client.resolve(lost.id, { happened: true, by: 'Ann' });
  await loops;
  // Calls are refused while the lost write keeps the lock, so this takes up what is left of the budget.
  await outsideLoop(`${name}-z`);
  await own();
  await second.stop();

  const lines = readLines(path.join(dir, 'paid.jsonl'));
  const paid = lines.flatMap(({ begins }) => begins ?? []);
  expect([paid.length, new Set(paid).size]).toEqual([6, 6]);
  expect(lines).toEqual(paid.flatMap((each) => [{ begins: each }, { ends: each }]));
});

import { Client, Connection } from '@temporalio/client';
import { AgentClient } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import { node, ROOT } from '../support/cli.js';
import { shared, test, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { asks, providerOf, says, startProvider, turnOf } from '../support/provider.js';
import { callsOf, limit, look, order, turns } from '../support/shop.js';

const MB = 1024 * 1024;
const digest = (text) => `${text.length} ${text.slice(0, 3)} ${text.slice(-45)}`;

test('several results of 1 MB in one turn reach the model whole, and a default client reads their trace', async ({
  lab,
}) => {
  const results = ['a'.repeat(MB), '😀'.repeat(MB / 4), '"'.repeat(749_000), 'b'.repeat(MB), 'c'.repeat(MB)];
  const provider = await providerOf(asks(...results.map((_, index) => look(index))), says('Done.'));
  const { id } = await lab.run({
    model: liveModel({ ...provider, model: 'm' }),
    tools: { look: ({ quantity }) => results[quantity] },
  });
  expect(provider.requests[1].body.messages.slice(3).map(({ content }, index) => content === results[index])).toEqual(
    Array(5).fill(true),
  );

  const connection = await Connection.connect({ address: shared.address });
  const trace = await new AgentClient(new Client({ connection })).trace(id);
  await connection.close();
  expect(callsOf(trace).map((call) => digest(call.result))).toEqual(results.map(digest));
});

test('a write whose result grows with escapes and a base64 codec is done, and its result is cut', async () => {
  const recoded = (from, to) => async (payloads) =>
    payloads.map((payload) => ({ ...payload, data: Buffer.from(Buffer.from(payload.data ?? []).toString(from), to) }));
  const dataConverter = { payloadCodecs: [{ encode: recoded('base64', 'utf8'), decode: recoded('utf8', 'base64') }] };
  const lab = await labInOwnNamespace({ dataConverter });
  const { trace } = await lab.run({ tools: { order: () => '"'.repeat(1_000_000) }, replies: turns(order(1)) });
  await lab.close();
  expect(callsOf(trace)).toMatchObject([{ status: 'done', result: expect.stringContaining('of 1000000 bytes shown') }]);
});

test('hooks can replace several results of 1 MB in one turn', async ({ lab }) => {
  const hooks = (lv) =>
    ['b', 'c'].map((name) => ({ name, post: ({ result }) => lv.replace(name.repeat(result.length)) }));
  const { trace } = await lab.run({
    hooks,
    tools: { look: () => 'a'.repeat(MB) },
    replies: turns([1, 2, 3, 4, 5].map(look)),
  });
  expect(callsOf(trace).map((call) => digest(call.result))).toEqual(Array(5).fill(digest('c'.repeat(MB))));
});

test('a larger result is cut with a mark, and its call still counts', async ({ lab }) => {
  const tools = { order: ({ quantity }) => (quantity === 4 ? 'é'.repeat(3 * MB) : '\0'.repeat(MB)) };
  const { trace } = await lab.run({ hooks: limit, tools, replies: turns(order(4), order(5), order(6)) });
  expect(callsOf(trace).map((call) => call.result.slice(-50))).toEqual([
    expect.stringContaining(`é\n[cut: ${MB} of ${6 * MB} bytes shown]`),
    expect.stringContaining(` of ${MB} bytes shown]`),
    expect.stringContaining('9 of 12 used'),
  ]);
});

test('a result or an error far larger than the heap has room to copy is cut', async () => {
  const program = `
    import { defineAgent } from 'loop-veto';
    import { simulate } from 'loop-veto/testing';
    import { z } from 'zod';
    const text = 'x'.repeat(200e6);
    const results = [
      () => text,
      () => ({ rows: [text, text] }),
      () => Array(1e6).fill({ note: 'n'.repeat(1000) }),
      () => ({ file: Buffer.alloc(500e6) }),
      () => new Uint8Array(500e6),
      () => new Map([['error', new Error(text)]]),
      () => Promise.reject(new Error(text)),
    ];
    const input = z.object({ index: z.number() });
    const post = ({ status, result }) => void console.log(status, result?.slice(0, 22), result?.split('\\n')[1] ?? '');
    const tools = { get: { description: '', input } };
    await simulate(defineAgent({ name: 'big', instructions: '', tools, hooks: [{ name: 'show', post }] }), {
      replies: [...results.map((_, index) => ({ calls: [{ tool: 'get', args: { index } }] })), 'Done.'],
      tools: { get: ({ index }) => results[index]() },
    });`;
  const { status, stdout, stderr } = await node(['--max-old-space-size=380', '--input-type=module', '-e', program], {
    cwd: ROOT,
  });
  const partly = (start) => `done ${start} [cut: ${MB} of at least N bytes shown]`;
  expect(status, stdout + stderr).toBe(0);
  expect(
    stdout
      .replace(/at least \d+/g, 'at least N')
      .trim()
      .split('\n'),
  ).toEqual([
    `done ${'x'.repeat(22)} [cut: ${MB} of 200000000 bytes shown]`,
    partly('{"rows":["xxxxxxxxxxxx'),
    partly('[{"note":"nnnnnnnnnnnn'),
    partly('{"file":{"type":"Buffe'),
    partly('{"0":0,"1":0,"2":0,"3"'),
    partly('{"error":"Error: xxxxx'),
    expect.stringMatching(/^unknown /),
  ]);
});

test('a pattern that backtracks without end still masks its matches', async ({ lab }) => {
  const hooks = (lv) => [lv.redact({ name: 'mail', pattern: /(\w+\.?)+@example/ })];
  const tools = { look: () => `${'a'.repeat(60)} bob@example` };
  const { trace } = await lab.run({ hooks, tools, replies: turns(look(1)) });
  expect(callsOf(trace)[0].result).toBe(`${'a'.repeat(60)} [redacted]`);
});

test('a hook that never returns holds back its own call, and the worker goes on with other runs', async ({ lab }) => {
  const hooks = () => [
    {
      name: 'endless',
      pre(_call, run) {
        while (run.messages[0].text === 'Hang.');
      },
    },
  ];
  await lab.worker({ hooks, replies: turns(order(1)) });
  const { id } = await lab.start({ prompt: 'Hang.' });
  const failure = async () => (await lab.history(id)).events.find((event) => event.workflowTaskFailedEventAttributes);
  expect((await until(failure)).workflowTaskFailedEventAttributes.failure.message).toMatch(/timed out/);
  await lab.temporal.workflow.getHandle(id).terminate();
  expect(await (await lab.start()).result()).toMatchObject({ effects: [order(1)] });
  expect(lab.quantities).toEqual([1]);
});

test('an oversized note, reason or exception is cut', async ({ lab }) => {
  const hooks = (lv) => [{ name: 'long', pre: () => lv.note('n'.repeat(5e6)), post: () => lv.veto('界'.repeat(5e6)) }];
  const { result, trace } = await lab.run({
    hooks,
    tools: { order: () => Promise.reject('e'.repeat(5e6)) },
    replies: turns(order(1)),
  });
  const [{ hooks: records, error }] = callsOf(trace);
  expect(result.ended).toBe('no_tool_calls');
  for (const text of [records[0].note, records[1].veto, error]) expect(text).toMatch(/^.{600,2048}\n\[cut: /s);
});

test('an oversized prompt or context is refused before the run starts', async ({ lab }) => {
  await expect(lab.start({ id: lab.name, prompt: 'x'.repeat(MB) })).rejects.toThrow(
    /prompt is 1025 KB, over the limit of 512 KB/,
  );
  await expect(lab.start({ id: lab.name, context: 'x'.repeat(40_000) })).rejects.toThrow(/context is 40 KB/);
  await expect(lab.client.trace(lab.name)).rejects.toThrow(/There is no run/);
});

test('a turn with a 2 KB result adds 14 events and under 12 KB, so 500 turns fit in 6 MB', async ({ lab }) => {
  const provider = await startProvider((body) => (turnOf(body) <= 50 ? asks(order(0)) : says('Done.')));
  const hooks = (lv) => [{ name: 'both', pre: () => {}, post: () => lv.note('seen') }];
  const { id } = await lab.run(
    { hooks, model: liveModel({ ...provider, model: 'm' }), tools: { order: () => 'x'.repeat(2048) } },
    { maxTurns: 99 },
  );
  const { historySize, historyLength } = await lab.temporal.workflow.getHandle(id).describe();
  expect(historyLength).toBe(50 * 14 + 15);
  expect(historySize / 50).toBeLessThan(12_000);
});

// Runs that use several models, a custom one, or those of a model.ts.
import { createAnthropic } from '@ai-sdk/anthropic';
import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import { requestBody, traceToHtml, traceToText } from 'loop-veto/client';
import { aiSdkModel, createWorker, fallback, liveModel } from 'loop-veto/worker';
import { afterAll, describe, expect, onTestFinished, test as plainTest, vi } from 'vitest';
import { cliIn, writeFiles } from '../support/cli.js';
import { Lab, scratchFolder, shared, test, unique } from '../support/lab.js';
import { block, blocks, item, items, providerOf, reply, says, startProvider, wireCall } from '../support/provider.js';
import { callsOf, order, statuses } from '../support/shop.js';

const DOWN = { status: 503, body: { error: { type: 'overloaded', message: 'Down' } } };
const claude = ({ baseUrl }) => aiSdkModel(createAnthropic({ baseURL: baseUrl, apiKey: 'none' })('claude'));

test('a run moves between three protocols and back, and each gets only its own reasoning', async ({ lab }) => {
  const thought = { reasoning_content: 'CHAT-OWN', tool_calls: [wireCall(order(2), 'functions.order:0')] };
  const openai = await providerOf(
    items([item.reasoning('RESPONSES-OWN'), item.call(order(1), 'a')]),
    DOWN,
    DOWN,
    DOWN,
    DOWN,
    items([item.message('Done.')]),
  );
  const chat = await providerOf(
    reply(thought, 'tool_calls'),
    DOWN,
    reply({ tool_calls: [wireCall(order(4), 'd')] }, 'stop'),
    DOWN,
  );
  const anthropic = await providerOf(
    blocks([block.thinking('', 'CLAUDE-OWN'), block.call(order(3), 'c')]),
    blocks([block.call(order(5), 'e')]),
  );
  const model = fallback(
    liveModel({ ...openai, api: 'responses', model: 'gpt' }),
    liveModel({ ...chat, model: 'kimi' }),
    claude(anthropic),
  );
  const { result, trace } = await lab.run({ model });

  expect([result.output, lab.quantities]).toEqual(['Done.', [1, 2, 3, 4, 5]]);
  const turns = trace.turns.map(({ model }) => [model.name, model.attempt, model.passedOver.length]);
  expect(turns).toEqual([
    ['gpt', 1, 0],
    ['kimi', 1, 1],
    ['claude', 1, 2],
    ['kimi', 1, 1],
    ['claude', 1, 2],
    ['gpt', 1, 0],
  ]);
  for (const [provider, own] of [
    [openai, 'RESPONSES-OWN'],
    [chat, 'CHAT-OWN'],
    [anthropic, 'CLAUDE-OWN'],
  ]) {
    expect(provider.requests.flatMap(({ complaint }) => complaint ?? [])).toEqual([]);
    expect([...new Set(provider.requests.at(-1).raw.match(/[A-Z]+-OWN|"native"/g))]).toEqual([own]);
  }

  const sent = [openai.requests[0], chat.requests[2], openai.requests[5]].map(({ raw }) => raw);
  expect([1, 4, 6].map((turn) => requestBody(trace, turn))).toEqual(sent);
  expect(() => requestBody(trace, 3)).toThrow('cannot be rebuilt');
  for (const view of [traceToText(trace, { full: true }), traceToHtml([trace])]) {
    expect(view).toMatch(/passed over.*gpt: The provider answered 503: Down/);
    expect(view).toContain('history holds only its hash');
  }
  expect(JSON.stringify(trace.messages)).not.toMatch(/native|RESPONSES-OWN|CLAUDE-OWN/);
});

test('an open run keeps its reasoning on a cold worker, and survives a change of API', async ({ lab }) => {
  const provider = await startProvider((body, { length }) =>
    body.input ? items([item.reasoning(`rs_${length}`), item.message(length === 1 ? 'Hi.' : 'SSN')]) : says('Bye.'),
  );
  const hooks = (lv) => [{ name: 'mask', reply: ({ text }) => (text === 'SSN' ? lv.replace('***') : undefined) }];
  const setup = (api) => ({ hooks, model: liveModel({ ...provider, api, model: 'm' }) });
  await lab.worker(setup('responses'));
  const { id } = await lab.start({ idle: '1h' });
  await lab.event(id, 'answer');
  await lab.deploy(setup('responses'));
  await lab.client.send(id, 'Two.');
  await lab.client.send(id, 'Three.');
  await lab.deploy(setup('chat'));
  expect((await lab.client.send(id, 'Four.')).output).toBe('Bye.');

  const sent = provider.requests.map(({ raw }) => raw);
  expect(sent.map((raw) => raw.includes('sealed-rs_1'))).toEqual([false, true, true, false]);
  expect(sent.join()).not.toContain('SSN');
  const trace = await lab.client.trace(id);
  expect(trace.turns.map(({ turn }) => requestBody(trace, turn))).toEqual(sent);
});

test('history holds the tools and each piece of reasoning a fixed number of times', async ({ lab }) => {
  const provider = await startProvider(({ tools }, { length }) =>
    items(
      [item.reasoning(`rs_${length}_`), length < 6 ? item.call(order(length), `c${length}`) : item.message('Done.')],
      { tools },
    ),
  );
  const { id } = await lab.run({ model: liveModel({ ...provider, api: 'responses', model: 'm' }) });
  const stored = historyToJSON(await lab.history(id)).replace(/"data": "(.*?)"/g, (_, data) => atob(data));
  expect(['sealed-rs_1_', 'sealed-rs_5_', 'Pay.'].map((text) => stored.split(text).length - 1)).toEqual([3, 3, 2]);
});

describe.concurrent('a custom model', async () => {
  const completions = new Map();
  const complete = async ({ name, turn }) => (turn === 1 ? completions.get(name) : { message: { content: 'Done.' } });
  const lab = await Lab.open();
  await lab.worker({ model: { name: 'mine', timeoutMs: 60_000, attempts: 1, complete } });
  afterAll(() => lab.close());

  async function returning(completion) {
    const model = unique('model');
    completions.set(model, completion);
    const { id, result } = await lab.start({ model });
    return { outcome: await result().catch((error) => error), trace: await lab.client.trace(id) };
  }

  plainTest('has its calls mended, and is traced as what it is', async () => {
    const broken = { id: 'a', type: 'function', function: { name: 'order', arguments: '{"quantity":' } };
    const { outcome, trace } = await returning({ message: { tool_calls: [broken, wireCall(order(1), 'a')] } });
    expect([outcome.output, statuses(callsOf(trace))]).toEqual(['Done.', ['invalid', 'done']]);
    expect(new Set(callsOf(trace).map((call) => call.id)).size).toBe(2);
    expect([trace.kind, trace.turns[0].model.name]).toEqual(['custom', 'mine']);
  });

  plainTest.each([
    ['nothing', undefined],
    ['text alone', 'Done.'],
    ['content that is no text', { message: { content: 5 } }],
    ['a call with no function', { message: { tool_calls: [{ id: 'a' }] } }],
    ['usage that is no number', { message: { content: 'Hi.' }, usage: { input: Number.NaN } }],
    ['an ending of its own', { message: { content: 'Hi.' }, unusable: { ended: 'bored', reason: '' } }],
    ['what JSON cannot hold', { message: { content: 'Hi.', extra: 1n } }],
  ])('that returns %s fails its run', async (_what, completion) => {
    const { outcome } = await returning(completion);
    expect(outcome).toMatchObject({ type: 'ModelError', message: expect.stringContaining('is not a completion') });
  });

  plainTest('that returns more than history can hold ends its run', async () => {
    expect((await returning({ message: { content: 'x'.repeat(3_000_000) } })).outcome.ended).toBe('truncated');
  });
});

test('a worker warns of more tools than OpenAI takes', async ({ lab }) => {
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warn.mockRestore());
  const extra = (_lv, agent) => ({
    ...agent,
    tools: Object.fromEntries(Array.from({ length: 129 }, (_, n) => [`t${n}`, agent.tools.look])),
  });
  await lab.worker({ extra, replies: ['Hi.'] });
  expect(warn).toHaveBeenCalledWith(expect.stringMatching(/has 129 tools.*128/), 'LoopVetoWarning');
});

describe.concurrent('model.ts', async () => {
  const echo = (label) =>
    startProvider(({ model, input }) =>
      input ? items([item.message(`${label} responses ${model}`)]) : says(`${label} ${model}`),
    );
  const [own, other] = [await echo('own'), await echo('other')];
  const folderWith = (files, name = unique('agent')) =>
    writeFiles(scratchFolder(), {
      'agent.ts': `import { defineAgent } from 'loop-veto';
        export default defineAgent({ name: '${name}', instructions: 'Help.', tools: {} });`,
      'tools.ts': `import { defineTools } from 'loop-veto/worker';
        import agent from './agent.js';
        export default defineTools(agent, {});`,
      'script.json': ['From the script.'],
      ...files,
    });
  const MODEL_FILE = {
    'model.ts': `import { liveModel } from 'loop-veto/worker';
      export const region = 'eu';
      export const cheap = liveModel({ baseUrl: '${other.baseUrl}', model: 'small' });
      export default liveModel({ baseUrl: '${own.baseUrl}', model: 'large' });`,
  };

  async function answers(model, names) {
    const lab = await Lab.open();
    const worker = await createWorker({ ...lab.base, agents: [folderWith(MODEL_FILE, lab.name)], model });
    const run = async (model) => (await lab.start({ model })).result();
    return (await worker.runUntil(Promise.all(names.map(run)))).map(({ output }) => output);
  }

  plainTest("gives a worker its model, and a name is an export or the provider's", async () => {
    const outputs = await answers(undefined, [undefined, 'cheap', 'huge', 'region']);
    expect(outputs).toEqual(['own large', 'other small', 'own huge', 'own region']);
  });

  plainTest("loses its default, and keeps its names, to a worker's own model", async () => {
    const outputs = await answers(liveModel({ ...own, model: 'given' }), [undefined, 'cheap']);
    expect(outputs).toEqual(['own given', 'other small']);
  });

  plainTest('must export a model if the worker has none', async () => {
    const agents = [folderWith({ 'model.ts': 'export default { rows: [] };' })];
    await expect(createWorker({ agents })).rejects.toThrow(/No model.*model\.ts/);
  });

  const run = (...flags) => cliIn(folderWith(MODEL_FILE))('run', '.', 'Go.', '--address', shared.address, ...flags);
  plainTest.each([
    ['wins over script.json', [], 'own large'],
    ['loses to flags', ['--api', 'responses', '--base-url', other.baseUrl, '--model', 'x'], 'other responses x'],
  ])('in the CLI %s', async (_what, flags, output) => {
    expect(await run(...flags)).toMatchObject({ status: 0, stdout: `${output}\n` });
  });

  plainTest('in the CLI refuses a setting that it would ignore', async () => {
    expect(await run('--max-tokens', '5')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('--max-tokens cannot'),
    });
  });
});

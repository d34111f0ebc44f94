import { generateText, simulateReadableStream, stepCountIs, streamText } from 'ai';
import { MockLanguageModelV3 } from 'ai/test';
import { GateError, gatedTools } from 'loop-veto/client';
import { expect } from 'vitest';
import { agentOf, test } from '../support/lab.js';
import { askFirst, limit, order } from '../support/shop.js';

const usage = { inputTokens: {}, outputTokens: {} };

/** Gives each step's parts in turn, and numbers the calls of every step from 0, as some providers do. */
function modelOf(steps) {
  const left = [...steps, ['Done.']];
  function next() {
    const content = left.shift().map((part, index) => {
      if (typeof part === 'string') return { type: 'text', text: part };
      const input = typeof part.args === 'string' ? part.args : JSON.stringify(part.args);
      return { type: 'tool-call', toolCallId: `call_${index}`, toolName: part.tool, input };
    });
    return { content, finishReason: { unified: left.length > 0 ? 'tool-calls' : 'stop' }, usage, warnings: [] };
  }
  return new MockLanguageModelV3({
    doGenerate: async () => next(),
    async doStream() {
      const { content, ...end } = next();
      const chunks = content.flatMap((part) =>
        part.text
          ? ['start', 'delta', 'end'].map((each) => ({ type: `text-${each}`, id: 't', delta: part.text }))
          : part,
      );
      return { stream: simulateReadableStream({ chunks: [...chunks, { type: 'finish', ...end }] }) };
    },
  });
}

/** Runs the SDK's loop, and gives what the model was told of each call. */
async function loop(tools, steps, { messages = [{ role: 'user', content: 'Go.' }], run = generateText } = {}) {
  const model = modelOf(steps);
  const result = await run({ model, tools, messages, system: 'Not said.', stopWhen: stepCountIs(10) });
  const all = [...messages, ...(await result.response).messages];
  const results = all.slice(messages.length).flatMap(({ role, content }) => (role === 'tool' ? content : []));
  return { model, messages: all, told: results.map(({ output }) => output.value) };
}

async function serve(lab, recipe = {}) {
  await lab.worker({ replies: ['Never asked.'], ...recipe });
  const agent = agentOf({ name: lab.name, ...recipe });
  return (agents = lab.client) => gatedTools(agents, agent, { id: lab.name });
}

/** Vetoes every call, with what the run has heard as the reason. */
const echo = (lv) => [
  {
    name: 'echo',
    pre: (_call, run) => lv.veto(`<${run.messages.map(({ role, text }) => `${role}:${text}`).join('|')}>`),
  },
];
const heard = ({ told }) => told.map((text) => /<(.*)>/.exec(text)?.[1]);

/** A client whose first call ends in an error, after it has reached the run or before. */
function failingOnce(lab, { isSent }) {
  let calls = 0;
  return {
    async call(agent, options) {
      if (calls++ > 0) return lab.client.call(agent, options);
      if (isSent) await lab.client.call(agent, options);
      throw new GateError('The line broke', isSent, options.callId);
    },
  };
}

test('the rules hold in the loop of the SDK, though the provider uses one call id in every step', async ({ lab }) => {
  const tools = await serve(lab, { hooks: limit });
  const { told, model } = await loop(tools(), [[order(5)], [order(5)], [order(3)], [order(2)]]);
  expect(told).toEqual(['did 5', 'did 5', expect.stringContaining('over the budget'), 'did 2']);
  expect(lab.quantities).toEqual([5, 5, 2]);
  expect(model.doGenerateCalls[0].tools[0]).toMatchObject({
    name: 'order',
    description: 'Order.',
    inputSchema: { type: 'object', properties: { quantity: { type: 'number' } }, required: ['quantity'] },
  });
});

test('a step that another process repeats does not act again, unless it asks for something else', async ({ lab }) => {
  const tools = await serve(lab);
  const steps = [[order(1), order(1)], [order(2)]];
  expect((await loop(tools(), steps)).told).toEqual((await loop(tools(), steps)).told);
  expect(lab.quantities).toEqual([1, 1, 2]);
  expect((await loop(tools(), [[order(3)]])).told).toEqual(['did 3']);
});

for (const run of [generateText, streamText]) {
  test(`${run.name}: rules read each message once, before any parallel call is judged`, async ({ lab }) => {
    const tools = await serve(lab, { hooks: echo });
    const first = await loop(tools(), [['Ordering.', order(1), order(2), order(3)], [order(4)]], { run });
    expect(heard(first)).toEqual(['user:Go.', 'user:Go.', 'user:Go.', 'user:Go.|assistant:Ordering.']);
    const messages = [...first.messages, { role: 'user', content: [{ type: 'text', text: 'More.' }] }];
    expect(heard(await loop(tools(), [[order(5)]], { run, messages }))).toEqual([
      'user:Go.|assistant:Ordering.|assistant:Done.|user:More.',
    ]);
  });
}

test('messages are not lost with a call that never reached the gate', async ({ lab }) => {
  const tools = await serve(lab, { hooks: echo });
  const steps = [[{ tool: 'order', args: '{"quan' }], [order(1), order(2)], [order(3)]];
  const result = await loop(tools(failingOnce(lab, { isSent: false })), steps);
  expect(result.told[2]).toContain('This call was not sent');
  expect(heard(result)).toEqual([undefined, undefined, undefined, 'user:Go.']);
});

test('a write whose answer was lost is not made again when the model retries it', async ({ lab }) => {
  const tools = await serve(lab);
  const { told } = await loop(tools(failingOnce(lab, { isSent: true })), [[order(1)], [order(1)]]);
  expect(told).toEqual([expect.stringContaining('may still run'), 'did 1']);
  expect(lab.quantities).toEqual([1]);
});

test('arguments that a schema would drop or change reach the gate, which refuses them', async ({ lab }) => {
  const extra = ({ z }, definition) => ({
    ...definition,
    tools: { order: { description: '', input: z.object({ quantity: z.number().catch(1) }) } },
  });
  const tools = await serve(lab, { extra });
  const { told } = await loop(tools(), [[{ tool: 'order', args: { quantity: 1, dryRun: true } }, order('many')]]);
  expect(told).toEqual([expect.stringContaining('no such argument'), expect.stringContaining('would be read as 1')]);
  expect(lab.ran).toEqual([]);
});

test('the model is told that a call waits, and gets its outcome when it asks again', async ({ lab }) => {
  const tools = await serve(lab, { hooks: askFirst });
  const { told, messages } = await loop(tools(), [[order(1)]]);
  expect([told, lab.ran]).toEqual([[expect.stringContaining('waiting for approval')], []]);
  await lab.client.approve((await lab.event(lab.name, 'approval')).request.id, { by: 'ada' });
  expect((await loop(tools(), [[order(1)]], { messages })).told).toEqual(['did 1']);
  expect(lab.quantities).toEqual([1]);
});

test('only offered tools are given, and what cannot work is refused at once', ({ lab }) => {
  const agent = agentOf({
    hooks: () => [{ name: 'polite', reply() {} }],
    extra: ({ z }, { tools, ...definition }) => ({
      ...definition,
      context: z.object({ pays: z.boolean().default(true) }),
      tools: { ...tools, pay: { ...tools.pay, offered: ({ pays }) => pays }, look: { ...tools.look, offered: false } },
    }),
  });
  const names = (more) =>
    Object.keys(gatedTools(lab.client, agent, { id: 'a', context: {}, unchecked: ['polite'], ...more }));
  expect([names(), names({ context: { pays: false } })]).toEqual([['order', 'pay'], ['order']]);
  expect(() => names({ unchecked: [] })).toThrow('polite');
  expect(() => names({ context: { pays: 1 } })).toThrow('The context does not fit');
  expect(() => names({ id: undefined })).toThrow(/\bid\b/);
  expect(() => names({ callId: 'b' })).toThrow('callId');
  expect(() => gatedTools(lab.client, 'shop', { id: 'a' })).toThrow('the agent itself');
});

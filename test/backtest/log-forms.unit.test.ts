import path from 'node:path';
import { convertToModelMessages } from 'ai';
import * as lv from 'loop-veto';
import { backtestChatLog } from 'loop-veto/client';
import { describe, expect, test } from 'vitest';
import { cliIn, example, writeFiles } from '../support/cli.js';
import { agentOf, scratchFolder } from '../support/plain.js';
import { limit } from '../support/shop.js';
import { anthropic, chat, claudeCode, entry, FORMS, openTelemetry, responses, ui } from './log-forms.js';

const fileOf = (content) => path.join(writeFiles(scratchFolder(), { 'log.json': content }), 'log.json');
const lines = (values) => values.map((value) => JSON.stringify(value)).join('\n');
const spread = (value) => JSON.stringify(value, null, 2);
const over = (content, hooks = limit) => backtestChatLog(agentOf({ hooks }), fileOf(content));
const vetoes = ({ changes }) => changes.map(({ id, turn }) => `${id}: turn ${turn}`);

/** What hooks see at the last reply. */
async function seenIn(messages) {
  let seen = null;
  const watch = ({ text }, run) => {
    const said = run.messages.filter(({ role }) => role !== 'tool').map((each) => `${each.role} ${each.text}`);
    seen = { said, text, calls: run.calls.map(({ tool, args, status, result }) => [tool, args, status, result]) };
  };
  await over(spread(messages), () => [{ name: 'watch', reply: watch }]);
  return seen;
}

const SEEN = {
  said: expect.arrayContaining(['user Go.', 'assistant Looking.']),
  text: 'Done.',
  calls: [
    ['look', { quantity: 1 }, 'done', { stock: 20 }],
    ['order', { quantity: 2 }, 'failed', 'Error: busy'],
    ['order', { quantity: 13 }, 'done', 'ok'],
  ],
};

describe.each(FORMS)('%s %s', (form, _kind, messages) => {
  test('hooks see the same conversation as in any other form', async () => {
    const seen = await seenIn(messages);
    expect(seen).toEqual(SEEN);
    expect(seen).toEqual(await seenIn(chat));
  });

  test('each layout gives the same calls and vetoes', async () => {
    const wrapped = { title: 'An order', reward: 1, info: { task: { kind: 'easy' } }, messages };
    const one = [lines(messages), spread(messages), spread(wrapped), spread({ values: wrapped })];
    const two = [
      lines([messages, wrapped]),
      spread([wrapped, messages]),
      spread({ conversations: [wrapped, wrapped] }),
      `${spread(wrapped)}\r\n${spread(messages)}`,
    ];
    for (const content of [...one, ...two]) {
      const runs = one.includes(content) ? 1 : 2;
      const changes = Array(runs).fill({ turn: 3, args: { quantity: 13 }, after: 'vetoed' });
      expect(await over(content)).toMatchObject({ forms: [form], runs, calls: 3 * runs, changes });
    }
  });
});

test("the AI SDK's own model messages are read as the UI messages that they came from", async () => {
  expect(await seenIn(await convertToModelMessages(ui))).toEqual(SEEN);
});

test('a conversation is named by its id, or else by its place', async () => {
  const report = await over(lines([{ session_id: 's', history: chat }, chat, [{ messages: chat }, anthropic]]));
  expect(vetoes(report)).toEqual(['s', 'line 2', 'line 3, item 0', 'line 3, item 1'].map((id) => `${id}: turn 3`));
  expect(report.forms).toEqual(['Chat Completions', 'Anthropic messages']);
});

test('messages that stand alone are gathered by the id of their conversation', async () => {
  const of = (conversation_id) => chat.map((message) => ({ conversation_id, ...message }));
  expect(vetoes(await over(lines([...of('x'), ...of('y')])))).toEqual(['x: turn 3', 'y: turn 3']);
  await expect(over(lines([...of('x'), ...of('y'), ...of('x')]))).rejects.toThrow(/line 17: .* x goes on here/);
});

test("Claude Code's sub-agents are conversations of their own, and a queued message is the user's", async () => {
  const aside = anthropic.map((message) => entry(message, { isSidechain: true, agentId: 'side' }));
  const progress = anthropic.map((message) => ({ type: 'progress', data: { agentId: 'p', message: entry(message) } }));
  const queued = { type: 'attachment', attachment: { type: 'queued_command', prompt: 'Stop.' } };
  const log = lines([...claudeCode.slice(0, 5), ...aside, ...progress, ...claudeCode.slice(5), queued]);
  const hooks = () => [
    ...limit(lv, {}),
    { name: 'p', prompt: ({ text }) => (text === 'Stop.' ? lv.veto('no') : undefined) },
  ];
  expect(vetoes(await over(log, hooks))).toEqual(['s: turn 3', 's: turn 5', 's/side: turn 3', 's/p: turn 3']);
});

/** Each request that was made on the way through a conversation. */
const requestsOf = (messages, write) =>
  messages.flatMap((message, at) => (message.role === 'assistant' ? [write(messages.slice(0, at), message)] : []));

test('a response is judged, and requests that repeat their conversation count each call once', async () => {
  const requests = requestsOf(chat, (messages, message) => ({
    request: { model: 'm', messages },
    response: { choices: [{ index: 0, message }] },
  }));
  expect(await over(lines(requests.slice(0, 3)))).toMatchObject({ runs: 1, calls: 3, changes: [{ turn: 3 }] });
  expect(await over(lines([...requests, ...requests]))).toMatchObject({ runs: 2, calls: 6 });
  const whole = { input: 'Go.', text: { format: { type: 'text' } }, output: responses.slice(1) };
  expect(await over(spread(whole))).toMatchObject({ forms: ['Responses items'], calls: 3, changes: [{ turn: 3 }] });
});

test('spans are read as the SDKs print them and as a collector saves them', async () => {
  const attributes = requestsOf(openTelemetry, (input, output) => ({
    'gen_ai.operation.name': 'chat',
    'gen_ai.input.messages': JSON.stringify(input),
    'gen_ai.output.messages': [output],
  }));
  const typed = (value) => {
    if (Array.isArray(value)) return { arrayValue: { values: value.map(typed) } };
    if (typeof value === 'object') return { kvlistValue: { values: pairs(value) } };
    return typeof value === 'number' ? { intValue: String(value) } : { stringValue: value };
  };
  const pairs = (object) => Object.entries(object).map(([key, value]) => ({ key, value: typed(value) }));
  const saved = (all) => {
    const spans = all.flatMap((each) => ['t', 'u'].map((traceId) => ({ traceId, attributes: pairs(each) })));
    return spread({ resourceSpans: [{ scopeSpans: [{ spans }] }] });
  };
  const printed = attributes.map((each) => ({ context: { trace_id: 't' }, attributes: each, events: [] }));
  expect(vetoes(await over(lines(printed)))).toEqual(['t: turn 3']);
  expect(vetoes(await over(saved([{ 'http.route': '/' }, ...attributes])))).toEqual(['t: turn 3', 'u: turn 3']);
  await expect(over(saved([{ 'gen_ai.operation.name': 'chat' }]))).rejects.toThrow(/line 7: .*with its content/);
});

test("a log's labels and results do not make it another form", async () => {
  const found = { role: 'tool', tool_call_id: 'a', content: [{ type: 'document', source: { page: 1 } }] };
  const line = { trace_id: 't', attributes: { team: 'north' }, output: 3, messages: chat.with(2, found) };
  expect(await over(lines([line]))).toMatchObject({ forms: ['Chat Completions'], calls: 3, changes: [{ turn: 3 }] });
});

const input = { quantity: 13 };
const reply = (...content) => ({ role: 'assistant', content });

test.each([
  [
    'an MCP call',
    { type: 'mcp_call', id: 'c', server_label: 'shop', name: 'order', arguments: '{"quantity":13}', output: 'ok' },
  ],
  [
    "a server's tool",
    reply({ type: 'mcp_tool_use', id: 'c', name: 'order', input }, { type: 'mcp_tool_result', tool_use_id: 'c' }),
  ],
  [
    'a denied call',
    { role: 'assistant', parts: [{ type: 'dynamic-tool', toolName: 'order', state: 'output-denied', input }] },
  ],
  [
    'a call with no parts',
    { role: 'assistant', content: 'Done.', toolInvocations: [{ toolName: 'order', args: input }] },
  ],
  [
    'a call of old LangChain',
    { type: 'ai', content: '', additional_kwargs: { function_call: { name: 'order', arguments: '{"quantity":13}' } } },
  ],
  [
    'a call in a chunk',
    { type: 'AIMessageChunk', content: '', tool_call_chunks: [{ id: 'c', name: 'order', args: '{"quantity":13}' }] },
  ],
  [
    'a call in standard blocks',
    { type: 'ai', content_blocks: [{ type: 'tool_call', id: 'c', name: 'order', args: input }] },
  ],
])('%s is judged', async (_name, message) => {
  expect(await over(spread([['human', 'Go.'], message]))).toMatchObject({
    calls: 1,
    changes: [{ args: input, after: 'vetoed' }],
  });
});

test.each([
  { role: 'user', content: [{ type: 'input_file', file_data: 'data:image/png;base64,AA==' }] },
  { role: 'user', content: [{ type: 'image', source: { type: 'base64', media_type: 'image/png', data: 'AA==' } }] },
  { role: 'user', content: [{ type: 'image', image: 'AA==', mediaType: 'image/png' }] },
  { role: 'user', parts: [{ type: 'file', mediaType: 'image/png', url: 'data:image/png;base64,AA==' }] },
  { role: 'user', parts: [{ type: 'blob', modality: 'image', mime_type: 'image/png', content: 'AA==' }] },
  { type: 'human', content: [{ type: 'image', base64: 'AA==', mime_type: 'image/png' }] },
])('a file is an attachment: %j', async (message) => {
  const hooks = () => [{ name: 'files', prompt: ({ attachments }) => lv.veto(attachments[0].mediaType) }];
  expect((await over(spread([message]), hooks)).changes).toMatchObject([{ reason: 'image/png' }]);
});

test.each([
  ['an item of the type "odd_call" is not read', { type: 'odd_call' }],
  ['a block of the type "odd" is not read', reply({ type: 'tool_use', name: 'look' }, { type: 'odd' })],
  ['an entry of the type "odd" is not read', { parentUuid: null, type: 'odd' }],
  ['a part of the type "odd" is not read', { role: 'assistant', parts: [{ type: 'odd' }] }],
  [
    'a part of the type "odd" is not read',
    { role: 'assistant', parts: [{ type: 'text', content: '' }, { type: 'odd' }] },
  ],
  [
    'an output of the type "odd" is not read',
    reply({ type: 'tool-result', toolName: 'look', output: { type: 'odd' } }),
  ],
  ['the role "odd" is not read', { role: 'odd', content: 'Hello.' }],
  ['toolCalls: this field is not read', { type: 'ai', content: '', toolCalls: 'odd' }],
])('what is not known is refused with its line: %s', async (cause, message) => {
  const content = `\n${spread([{ note: 'a "[{" b', messages: chat }, { messages: [...chat, message] }])}`;
  const line = content.split('\n').findIndex((each) => each.includes('"odd')) + 1;
  await expect(over(content)).rejects.toThrow(new RegExp(`log.json, line ${line}: 1\\.messages\\.8\\..*${cause}`));
  await expect(over(lines([...chat, message]))).rejects.toThrow(new RegExp(`line 9: .*${cause}`));
});

test.each([
  [/line 1: steps: this field is not read/, lines([{ messages: chat, steps: [{ name: 'order', input }] }])],
  [/line 1: history: this field is not read/, lines([{ messages: chat, history: chat }])],
  [
    /line 1: choices: there are several/,
    lines([{ messages: [], choices: [{ message: chat[1] }, { message: chat[3] }] }]),
  ],
  [/line 1: 0: a call in a user's message/, lines([[{ ...anthropic[1], role: 'user' }]])],
  [/line 3: It is not JSON/, '[\n{"role": "user"}\n{"role": "user"}\n]'],
  [/line 4: It is not JSON .* begins at line 2/, '\n[\n{"role": "user"},\n{"role": NaN},\n{}\n]'],
  [/line 1: .*an item of the type "Odd" is not read/, '{"type":"Odd"}'],
  [/holds no conversation/, '[]'],
])('a file is refused: %s', async (cause, content) => {
  await expect(over(content)).rejects.toThrow(cause);
});

test('calls that a stopped run would not have reached are not counted as judged', async () => {
  const report = await over(spread(chat), () => [{ name: 'stop', pre: () => lv.veto('no', { onVeto: 'stop' }) }]);
  expect(report.changes.map(({ after }) => after)).toEqual(['vetoed', 'skipped', 'skipped']);
  expect(report.calls).toBe(1);
});

test('the CLI tells a log from a history by its content, and says what it read', async () => {
  const log = fileOf(spread({ context: { customerId: 'c-1' }, events: ['opened'], messages: anthropic }));
  const cli = (...args) => cliIn(scratchFolder())('backtest', example('refunds'), ...args);
  expect((await cli(log)).stdout).toContain('Read as Anthropic messages. Judged 3 calls.\n');
  expect(await cli(log, fileOf(spread({ events: [{ eventId: '1' }] })))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('is a Temporal history, and'),
  });
});

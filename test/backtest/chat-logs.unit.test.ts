import path from 'node:path';
import * as lv from 'loop-veto';
import { backtestChatLog } from 'loop-veto/client';
import { expect, test } from 'vitest';
import { z } from 'zod';
import { cliIn, example, writeFiles } from '../support/cli.js';
import { agentOf, scratchFolder } from '../support/plain.js';
import { limit } from '../support/shop.js';

const user = (content) => ({ role: 'user', content });
const call = (name, quantity, id = 'c') => ({ id, function: { name, arguments: JSON.stringify({ quantity }) } });
const asks = (...tool_calls) => ({ role: 'assistant', content: null, tool_calls });
const result = (content, more = {}) => ({ role: 'tool', tool_call_id: 'c', content, ...more });
const ordering = (...quantities) => quantities.flatMap((quantity) => [asks(call('order', quantity)), result('ok')]);

const fileOf = (content) => path.join(writeFiles(scratchFolder(), { 'log.jsonl': content }), 'log.jsonl');
const logOf = (...lines) => fileOf(lines.map((line) => JSON.stringify(line)).join('\n'));
const over = (recipe, ...chats) => backtestChatLog(agentOf(recipe), logOf(...chats.map((messages) => ({ messages }))));
const gist = ({ changes }) => changes.map(({ id, turn, after, rule }) => `${id}, turn ${turn}: ${after} by ${rule}`);

/** What hooks see once the messages have been played. */
async function seenAfter(messages) {
  let seen = null;
  const watch = (_reply, run) => {
    seen = { messages: run.messages, calls: run.calls.map((each) => [each.args.quantity, each.status, each.result]) };
  };
  const report = await over({ hooks: () => [{ name: 'watch', reply: watch }] }, [...messages, asks()]);
  expect(report.changes).toEqual([]);
  return seen;
}

test('a veto is reported with its conversation and the number of its reply', async () => {
  const greeting = [{ role: 'developer', content: 'Sell.' }, { role: 'assistant', content: 'Hello.' }, user('Go.')];
  const log = logOf({ id: 7, messages: [...greeting, ...ordering(8, 8, 4)] }, { id: 'fine', messages: ordering(12) });
  expect(await backtestChatLog(agentOf({ hooks: limit }), log)).toMatchObject({
    runs: 2,
    changes: [{ id: '7', turn: 3, tool: 'order', args: { quantity: 8 }, before: 'allowed', after: 'vetoed' }],
    rules: [{ rule: 'limit', changes: 1, runs: 1 }],
  });
});

test('text is read from strings, parts and refusals, in any order of speakers', async () => {
  const parts = [{ type: 'text', text: 'a\u2028' }, { type: 'image_url', image_url: { url: 'data:,' } }, 'b'];
  const { messages } = await seenAfter([
    result('of a call that was cut off'),
    user(parts),
    user('c'),
    {
      role: 'assistant',
      content: [
        { type: 'reasoning', text: 'hm' },
        { type: 'text', text: 'd' },
      ],
      tool_calls: null,
    },
    { role: 'assistant', content: null, refusal: 'e', tool_calls: [] },
  ]);
  expect(messages.map(({ role, text }) => `${role} ${text}`)).toEqual([
    'user a\u2028\nb',
    'user c',
    'assistant d',
    'assistant e',
  ]);
});

test('each result finds its call, whatever the ids are', async () => {
  const noId = { tool_call_id: undefined };
  const { calls } = await seenAfter([
    ...[
      asks(call('look', 1, 'a'), call('look', 2, 'b')),
      result('2', { tool_call_id: 'b' }),
      result('1', { tool_call_id: 'a' }),
    ],
    ...[asks(call('order', 3)), user('Hello?')],
    ...[asks(call('look', 4), call('look', 5)), result('4'), result('5')],
    ...[
      asks(call('look', 6, null)),
      asks(call('pay', 7, '')),
      result('7', { ...noId, name: 'pay' }),
      result('6', noId),
    ],
    ...[
      { role: 'assistant', function_call: { name: 'look', arguments: { quantity: 8 } } },
      { role: 'function', content: '8' },
    ],
  ]);
  expect(calls).toEqual([1, 2, 3, 4, 5, 6, 7, 8].map((number) => [number, 'done', number === 3 ? null : number]));
});

test('results become values, and failures and broken arguments are no effects', async () => {
  const results = [
    result('{"a":[1]}'),
    result([{ type: 'text', text: '{"a":2}' }]),
    result({ a: 3 }),
    result('{"id":12345678901234567891}'),
    result('Error: no'),
    result('no', { status: 'error' }),
  ];
  const broken = asks({ id: 'c', function: { name: 'order', arguments: '{"quantity":' } });
  const { calls } = await seenAfter([
    ...results.flatMap((each) => [asks(call('look', 1)), each]),
    broken,
    result('Error: bad JSON'),
  ]);
  expect(calls.map(([, ...outcome]) => outcome)).toEqual([
    ['done', { a: [1] }],
    ['done', { a: 2 }],
    ['done', { a: 3 }],
    ['done', '{"id":12345678901234567891}'],
    ['failed', 'Error: no'],
    ['failed', 'no'],
    ['invalid', null],
  ]);
});

test('a look-up gets the latest earlier result, and with none the later hooks still judge', async () => {
  const stock = ({ tool, args }, run) =>
    tool === 'order' && args.quantity > run.read('look', { quantity: 0 }) ? lv.veto('too few') : undefined;
  const looked = (found) => [asks(call('look', 0)), result(found)];
  const report = await over(
    { hooks: () => [{ name: 'stock', pre: stock }, ...limit(lv, {})] },
    [...looked('9'), ...looked('2'), ...looked('Error: down'), ...ordering(2, 3)],
    [...ordering(1, 20), ...looked('0')],
    [asks(call('order', 13))],
  );
  expect(gist(report)).toEqual([
    'line 1, turn 5: vetoed by stock',
    'line 2, turn 1: undecided by stock',
    'line 2, turn 2: vetoed by limit',
    'line 3, turn 1: vetoed by limit',
  ]);
});

test('conversations share one window of a budget in file order, and a failed call gives its share back', async () => {
  const hooks = () => [
    lv.budget({
      name: 'daily',
      tool: 'order',
      amount: (args) => args.quantity,
      max: 10,
      per: () => 'all',
      window: '1d',
    }),
  ];
  const failed = [asks(call('order', 6)), result('Error: no')];
  const report = await over({ hooks }, failed, ordering(3, 3), ordering(5), ordering(4, 1));
  expect(gist(report)).toEqual(['line 3, turn 1: vetoed by daily', 'line 4, turn 2: vetoed by daily']);
});

test("a schema's default is no change, but a replaced message is one", async () => {
  const input = z.object({ quantity: z.number(), gift: z.boolean().default(false) });
  const extra = (_lv, definition) => ({ ...definition, tools: { order: { description: 'Order.', input } } });
  const hooks = () => [{ name: 'mask', prompt: ({ text }) => lv.replace(text.replace(/\d/g, '#')) }];
  const { changes } = await over({ extra, hooks }, [user('Hi.'), ...ordering(1), user('PIN 1234')]);
  expect(changes).toMatchObject([{ turn: 2, tool: null, message: true, after: 'replaced', rule: 'mask' }]);
});

test('an agent with a typed answer takes the plain replies of a log', async () => {
  const extra = (_lv, definition) => ({ ...definition, output: z.object({ total: z.number() }) });
  const hooks = () => [{ name: 'any', reply: () => lv.note('fine') }];
  expect(gist(await over({ extra, hooks }, [user('Hi.'), { role: 'assistant', content: 'Hello.' }]))).toEqual([]);
});

test.each([
  ['{"messages":[', /line 3: It is not JSON/],
  ['7', /line 3: expected a message/],
  ['{"id":"a"}', /line 3: .*messages/],
  ['{"messages":[{"role":"human"}]}', /line 3: .*messages\.0\.role/],
  [
    '{"messages":[{"role":"assistant","content":[{"type":"tool_use"}]}]}',
    /line 3: messages\.0\.content\.0\.name.*Anthropic/,
  ],
  [JSON.stringify({ messages: [...ordering(1), result('again')] }), /line 3: messages\.2: It is a result/],
  ['"\xe9"', /line 3: It is not text in UTF-8/],
])('the bad line %s is named by its number', async (line, error) => {
  const file = fileOf(Buffer.from(`\xef\xbb\xbf{"messages":[]}\r\n\r\n${line}\r\n`, 'latin1'));
  await expect(backtestChatLog(agentOf({}), file)).rejects.toThrow(error);
});

const written = { name: 'order', arguments: '{"quantity":99}' };
const replies = (more) => ({ messages: [user('Go.'), { role: 'assistant', content: 'Done.', ...more }] });

test.each([
  ['messages.1.parts', replies({ parts: [{ type: 'tool-order', input: { quantity: 99 } }] })],
  ['messages.0.parts.0.type', { messages: [{ role: 'user', parts: [{ text: 'Go.' }] }] }],
  [
    'messages.1.toolInvocations.0.input',
    replies({ toolInvocations: [{ toolName: 'order', input: { quantity: 99 } }] }),
  ],
  ['messages.1.toolCalls', replies({ toolCalls: [{ id: 'c', function: written }] })],
  ['messages.1.additional_kwargs', replies({ additional_kwargs: { function_call: written } })],
  ['messages.1.metadata', replies({ metadata: { steps: [written] } })],
  ['messages.1.audio', replies({ audio: { id: 'a', transcript: 'I promise.' } })],
  ['messages.1.text', replies({ content: null, text: 'I promise.' })],
  ['messages.1.type', replies({ type: 'function_call', name: 'order', content: written.arguments })],
  ['messages.1.content.0.type', replies({ content: [{ type: 'mcp_call', ...written }] })],
  ['messages.1.content.0.text', replies({ content: [{ type: 'text', content: 'I promise.' }] })],
  ['messages.1.tool_calls.0.function.args', replies(asks({ function: { name: 'order', args: { quantity: 99 } } }))],
  ['messages.1.tool_calls.0.result', replies(asks({ function: written, result: 'ok' }))],
  ['messages.0.tool_calls', { messages: [{ ...user('Go.'), tool_calls: [{ function: written }] }] }],
  ['messages.0.type', { messages: [{ type: 'computer_call', call_id: 'c', ...written }] }],
  ['messages.0.content.0.file.file_data', { messages: [user([{ type: 'file', file: { file_id: 'f' } }])] }],
  ['messages.1.output', { messages: [asks(call('order', 1)), result(null, { output: 'ok' })] }],
  ['messages.1.toolCallId', { messages: [asks(call('order', 1)), { role: 'tool', toolCallId: 'other' }] }],
  ['response', { messages: [user('Go.')], response: { candidates: [{ functionCall: written }] } }],
  ['completion', { messages: [user('Go.')], completion: 'I promise.' }],
  ['Turn 1 has a call written as text', replies({ content: `<tool_call>${JSON.stringify(written)}</tool_call>` })],
  ['are not JSON', { messages: [asks({ function: { ...written, arguments: "{'quantity': 99}" } }), result('ok')] }],
  ['messages.1: It is a result', { messages: [user('Go.'), result('ordered 99')] }],
  ['messages.1: It is a result', { messages: [asks(call('look', 1, null)), result('ok', { name: 'order' })] }],
])('a log with a call or a text that is not read is refused: %s', async (cause, line) => {
  const error = await backtestChatLog(agentOf({ hooks: limit }), logOf({ messages: [] }, line)).catch((error) => error);
  expect(error.message).toContain('line 2: ');
  expect(error.message).toContain(cause);
});

test('labels, reasoning and empty fields do not stop a log from being judged', async () => {
  const labels = { id: 'm', createdAt: '2026-01-01', request_id: 'r', weight: 1, metadata: { source: 'web' } };
  const empty = { audio: null, parts: [], additional_kwargs: { refusal: null } };
  const reply = { ...asks(call('order', 13)), ...labels, ...empty, reasoning_content: 'Hm.', usage: { tokens: 1 } };
  const line = { messages: [reply], tools: [{ function: { name: 'order' } }], team: 'north', ...labels };
  expect(gist(await backtestChatLog(agentOf({ hooks: limit }), logOf(line)))).toEqual(['m, turn 1: vetoed by limit']);
});

test('a `function_call` beside `tool_calls` is judged, unless it repeats one of them', async () => {
  const both = (quantity) => [{ ...asks(call('order', 8)), function_call: call('order', quantity).function }];
  expect(gist(await over({ hooks: limit }, both(8), both(9)))).toEqual(['line 2, turn 1: vetoed by limit']);
});

test('a `prompt` hook sees files and audio as attachments', async () => {
  const hooks = () => [
    { name: 'no_files', prompt: ({ attachments }) => lv.veto(attachments.map(({ mediaType }) => mediaType).join()) },
  ];
  const parts = [
    { type: 'file', file: { filename: 'a.pdf', file_data: 'data:application/pdf;base64,AA==' } },
    { type: 'input_audio', input_audio: { data: 'AA==', format: 'mp3' } },
  ];
  expect((await over({ hooks }, [user(parts)])).changes).toMatchObject([{ reason: 'application/pdf,audio/mpeg' }]);
});

test('an empty or missing log is an error, and not a clean report', async () => {
  await expect(backtestChatLog(agentOf({}), fileOf('\n'))).rejects.toThrow('holds no conversation');
  await expect(backtestChatLog(agentOf({}), 'missing.jsonl')).rejects.toThrow('Cannot read missing.jsonl');
});

test('the CLI takes a log, and gives the hooks its context', async () => {
  const refund = { id: 'c', function: { name: 'refund', arguments: '{"orderId":"A-1","cents":900}' } };
  const lookUp = { id: 'c', function: { name: 'look_up_order', arguments: '{"orderId":"A-1"}' } };
  const order = JSON.stringify({ customerId: 'c-1', paidCents: 1000, refundedCents: 200 });
  const messages = [user('Refund it.'), asks(lookUp), result(order), asks(refund), result('ok')];
  const cli = (...args) => cliIn(scratchFolder())('backtest', example('refunds'), ...args);

  expect(await cli(logOf({ id: 'a', context: { customerId: 'c-1' }, messages }), '--fail-on-change')).toMatchObject({
    status: 3,
    stdout: expect.stringMatching(/^a turn 2 refund .*\n.*allowed -> vetoed by no_more_than_paid: only 800 cents/),
  });
  expect(await cli(logOf({ messages }))).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('line 1: The context does not fit'),
  });
});

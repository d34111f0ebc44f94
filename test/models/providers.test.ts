import { requestBody } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { afterAll, describe, expect, test } from 'vitest';
import { gate, Lab, unique } from '../support/lab.js';
import { asks, reply, says, startProvider, wireCall } from '../support/provider.js';
import { callsOf, order, statuses } from '../support/shop.js';

const scripts = new Map();
const provider = await startProvider((body) => {
  const script = scripts.get(body.model);
  return script.length > 1 ? script.shift() : script[0];
});
const lab = await Lab.open();
await lab.worker({ model: liveModel({ ...provider, attempts: 2, timeout: '3s' }) });
afterAll(() => lab.close());

/** One run against these responses. The last repeats. */
async function against(...responses) {
  const model = unique('model');
  scripts.set(model, responses);
  const { id, result } = await lab.start({ model });
  const outcome = await result().catch((error) => error);
  const requests = provider.requests.filter(({ body }) => body.model === model);
  expect(requests.flatMap(({ complaint }) => complaint ?? [])).toEqual([]);
  const ran = lab.ran.filter((call) => call.workflowId === id).map((call) => call.quantity);
  return { outcome, requests, ran, trace: await lab.client.trace(id), sent: requests.at(-1).body.messages };
}

const calling = (...tool_calls) => reply({ tool_calls }, 'tool_calls');
const withArguments = (given) => calling({ id: 'a', function: { name: 'order', arguments: given } });
const error = (status, body, headers) => ({ status, body, headers });
const DONE = says('Done.');

describe.concurrent('a reply', () => {
  test('is sent back with what the provider gave, and nothing else', async () => {
    const signature = { extra_content: { google: { thought_signature: 'c2ln' } } };
    const [signed, bare] = [wireCall(order(1), 'a'), wireCall(order(2), 'b')];
    const message = {
      content: '',
      reasoning_content: '',
      annotations: [],
      refusal: null,
      tool_calls: [{ ...signed, ...signature, index: 0 }, bare],
    };
    const { sent, requests } = await against(reply(message, 'tool_calls'), DONE);
    expect(sent[2]).toEqual({
      role: 'assistant',
      content: null,
      reasoning_content: '',
      tool_calls: [{ ...signed, ...signature }, bare],
    });
    expect(Object.keys(requests[0].body)).toEqual(['messages', 'model', 'stream', 'tools']);
    expect(requests[0].raw).not.toContain('$schema');
    expect(requests[0].headers.authorization).toBeUndefined();
  });

  test('has missing and repeated ids mended, within it and across turns', async () => {
    const call = (id) => wireCall(order(1), id);
    const { sent, ran } = await against(
      calling(call('x'), call('x'), call(''), call(undefined)),
      calling(call('x'), call(7)),
      DONE,
    );
    const ids = sent.flatMap((message) => message.tool_call_id ?? []);
    expect(ids).toEqual(['x', ...Array(5).fill(expect.stringMatching(/^[a-z0-9]{9}$/))]);
    expect(ran).toHaveLength(6);
  });

  test.each([
    ['cut-off JSON', withArguments('{"quantity": 1'), /not valid JSON/],
    ['JSON encoded twice', withArguments(JSON.stringify('{"quantity":1}')), /one JSON object/],
    ['an array', withArguments('[1]'), /one JSON object/],
    ['no arguments', withArguments(''), /quantity/],
    ['absurd nesting', withArguments(`{"quantity":${'['.repeat(9000)}${']'.repeat(9000)}}`), /nests/],
    ['an integer that would be rounded', withArguments('{"quantity":1290384756102938471}'), /held exactly/],
    ['such an integer in an object', withArguments({ quantity: 2 ** 60 }), /held exactly/],
    ['a number that would be infinite', withArguments('{"quantity":1e999}'), /held exactly/],
    ['an illegal name', calling(wireCall({ ...order(1), tool: 'functions.order' }, 'a')), /no such tool/],
    ['a key given twice', withArguments('{"quantity": 1, "\\u0071uantity": 2}'), /"quantity" twice/],
    ['no function at all', calling(null), /no such tool/],
  ])('with %s is answered with an error, and not run', async (_what, response, problem) => {
    const { trace, ran, sent, outcome } = await against(response, DONE);
    expect([statuses(callsOf(trace)), ran, outcome.ended]).toEqual([['invalid'], [], 'no_tool_calls']);
    expect(sent[3].content).toMatch(problem);
  });

  test.each([
    ['arguments as an object', withArguments({ quantity: 3 })],
    ['"stop" beside its calls', reply({ tool_calls: [wireCall(order(3), 'a')] }, 'stop')],
    ['a blank finish reason', reply({ tool_calls: [wireCall(order(3), 'a')] }, '')],
    ['a null finish reason', reply({ tool_calls: [wireCall(order(3), 'a')] }, null)],
    ['no finish reason', reply({ tool_calls: [wireCall(order(3), 'a')] })],
    ['arguments in a code fence', withArguments('```json\n{"quantity": 3}\n```')],
    ['the content type of plain text', { ...asks(order(3)), headers: { 'content-type': 'text/plain' } }],
    ['keep-alive lines before it', { raw: `\n\n${JSON.stringify(asks(order(3)).body)}` }],
    ['no usage', { body: { ...asks(order(3)).body, usage: null } }],
  ])('with %s is acted on', async (_what, response) => {
    expect((await against(response, DONE)).ran).toEqual([3]);
  });

  test('in parts gives its text parts', async () => {
    const content = [
      { type: 'thinking', thinking: 'Hm.' },
      { type: 'text', text: 'A' },
      { type: 'text', text: 'B' },
    ];
    expect((await against(reply({ content, tool_calls: null }, 'stop'))).outcome.output).toBe('AB');
  });

  test.each([
    ['truncated', 'cut off', reply({ content: 'Half', tool_calls: [wireCall(order(1), 'a')] }, 'length')],
    ['truncated', 'of 600 KB', says('x'.repeat(600_000))],
    ['truncated', 'with 129 calls', asks(...Array(129).fill(order(1)))],
    ['model_refused', 'filtered', reply({ content: null }, 'content_filter')],
    ['model_refused', 'refused', reply({ content: null, refusal: 'I will not.' }, 'stop')],
    ['failed', 'of white space', says(' \n')],
    [
      'failed',
      'with an unknown finish reason',
      reply({ content: 'Fine?', tool_calls: [wireCall(order(1), 'a')] }, 'pause'),
    ],
  ])('ends the run %s when it is %s', async (ended, _what, response) => {
    const { outcome, ran, trace } = await against(response);
    expect([outcome.ended, trace.output, ran]).toEqual([ended, null, []]);
  });
});

describe.concurrent('an empty reply after a write', () => {
  test('is followed by a notice, which the trace shows and the conversation does not keep', async () => {
    const { outcome, ran, requests, trace } = await against(asks(order(1)), says(''), asks(order(2)), says('Both.'));
    expect([outcome.output, ran]).toEqual(['Both.', [1, 2]]);
    const notice = requests[2].body.messages.at(-1);
    expect(notice).toEqual({ role: 'user', content: expect.stringContaining('Your last reply was empty') });
    expect(trace.turns[1]).toMatchObject({
      usage: { input: 200 },
      model: { wire: { request: { notice: notice.content } } },
    });
    expect(requestBody(trace, 2)).toBe(requests[2].raw);
    expect(requests[3].raw).not.toContain('was empty');
  });

  test.each([
    ['stays silent', says(''), 4],
    ['takes no notice after a result', error(400, { message: "Unexpected role 'user' after role 'tool'" }), 3],
  ])('does not fail the run if the model %s', async (_what, response, count) => {
    const { outcome, ran, requests } = await against(asks(order(1)), says(''), response);
    expect([outcome.output, ran, requests.length]).toEqual([
      '[The model gave no answer after its last call.]',
      [1],
      count,
    ]);
  });

  test('and then an outage fails as an outage, with the request that was sent', async () => {
    const down = error(503, { error: { message: 'Down' } });
    const { outcome, requests, trace } = await against(asks(order(1)), says(''), down, says(''), down);
    expect(outcome.message).toContain('503');
    expect(requestBody(trace, 2)).toBe(requests.at(-1).raw);
  });
});

describe.concurrent('a failure', () => {
  test.each([
    ['a 500 page', { status: 502, raw: '<html>Bad gateway</html>' }],
    ['an empty body', { raw: '\n' }],
    ['a call that is announced and lost', reply({ content: 'I will order.', tool_calls: [] }, 'tool_calls')],
    ['a call written as text', says('<tool_call>{"name": "order", "arguments": {}}</tool_call>')],
    ['no choices', { body: { choices: [] } }],
    ['a rate limit inside a 200', { body: { error: { code: 429, message: 'Slow down' } } }],
    ['an error inside a choice', { body: { choices: [{ error: { code: 502, message: 'Upstream' }, message: {} }] } }],
    ['lack of capacity', reply({ content: 'Hal' }, 'insufficient_system_resource')],
    ['a call that the provider could not parse', error(400, { error: { code: 'tool_use_failed' } })],
    ['a dropped connection', (response) => response.destroy()],
    ['a body that stalls', (response) => response.writeHead(200).write('{"choices"')],
  ])('with %s is tried again, and stays out of the transcript', async (_what, response) => {
    const { outcome, requests, trace } = await against(response, DONE);
    expect(outcome).toMatchObject({ output: 'Done.', turns: 1, messages: 3 });
    expect(requests[1].raw).toBe(requests[0].raw);
    expect(trace.turns[0].model).toMatchObject({ attempt: 2, lastFailure: expect.any(String) });
  });

  test.each([
    ['Retry-After', error(429, {}, { 'retry-after': '2' })],
    ['retry-after-ms', error(503, {}, { 'retry-after-ms': '2000' })],
    [
      'a delay in its body',
      error(429, [{ error: { message: 'Quota, see billing', details: [{ retryDelay: '2s' }] } }]),
    ],
  ])('with %s is not tried again sooner', async (_what, response) => {
    const { requests } = await against(response, DONE);
    expect(requests[1].at - requests[0].at).toBeGreaterThanOrEqual(1990);
  });

  test.each([
    ['a bad key', error(401, { error: { message: 'REASON' } })],
    ['no balance', error(402, { error: 'REASON' })],
    ['no quota', error(429, { error: { code: 'insufficient_quota', message: 'REASON' } })],
    ['a wait of a day', error(429, { error: { message: 'REASON' } }, { 'retry-after': '86400' })],
    ['a top-level message', error(400, { object: 'error', message: 'REASON' })],
    ['a list of details', error(422, { detail: [{ msg: 'REASON' }] })],
    ['plain text', { status: 404, raw: 'REASON' }],
    ['a redirect', { status: 307, raw: 'REASON', headers: { location: '/elsewhere' } }],
    [
      'a bad request inside a 200',
      { body: { error: { code: 400, message: 'Upstream', metadata: { raw: 'REASON' } } } },
    ],
  ])("with %s ends the run at once, with the provider's reason", async (_what, response) => {
    const { outcome, requests, trace } = await against(response);
    expect(outcome).toMatchObject({ type: 'ModelError', message: expect.stringContaining('REASON') });
    expect(requests).toHaveLength(1);
    expect(trace.turns[0].model.wire.response.body).toContain('REASON');
  });

  test('with a large body keeps its text, whether it is tried again or is the last', async () => {
    const large = error(500, { error: { message: `REASON ${'\u0001"'.repeat(3000)}` } });
    const [retried, last] = await Promise.all([against(large, DONE), against(large)]);
    expect(retried.trace.turns[0].model.lastFailure).toContain('answered 500: REASON');
    expect(last.outcome.message).toContain('answered 500: REASON');
    expect(last.trace.turns[0].model.wire.response.body).toContain('REASON');
  });

  test('that goes on uses up its attempts', async () => {
    const { outcome, requests } = await against(error(500, { error: { message: 'Down' } }));
    expect([outcome.message, requests.length]).toEqual(['The provider answered 500: Down', 2]);
  });

  test('by timeout leaves no trace of its late reply in the next request', async () => {
    const late = gate();
    const slow = (response) => late.then(() => response.end(JSON.stringify(asks(order(99)).body)));
    const quick = (response) => late.open(response.end(JSON.stringify(asks(order(1)).body)));
    const { ran, requests } = await against(slow, quick, DONE);
    expect(ran).toEqual([1]);
    expect(requests[2].raw).not.toContain('quantity\\":99');
  });
});

test('settings reach the request', async () => {
  const settings = {
    temperature: 0,
    maxTokens: 50,
    body: { seed: 7 },
    headers: { 'x-team': 'blue' },
    apiKey: ' key-123\n',
  };
  const other = await Lab.open();
  scripts.set('set', [DONE]);
  const { trace } = await other.run({ model: liveModel({ ...provider, model: 'set', ...settings }) });
  await other.close();
  const { body, headers } = provider.requests.at(-1);
  expect(body).toMatchObject({ temperature: 0, max_tokens: 50, seed: 7 });
  expect(headers).toMatchObject({ 'x-team': 'blue', authorization: 'Bearer key-123' });
  expect(trace.turns[0].model.wire.defaulted).toEqual(['top_p', 'stop', 'tool_choice']);
});

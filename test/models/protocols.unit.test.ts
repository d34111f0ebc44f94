// What each protocol sends and how it reads a response, by direct calls to a model.
import { once } from 'node:events';
import http from 'node:http';
import net from 'node:net';
import { createAnthropic } from '@ai-sdk/anthropic';
import { aiSdkModel, fallback } from 'loop-veto/worker';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { KEY, MODELS, SAYS } from '../support/models.js';
import { asks, block, blocks, item, items, providerOf, reply, says, wireCall } from '../support/provider.js';
import { order } from '../support/shop.js';

afterEach(() => {
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
});

const TOOLS = [
  { type: 'function', function: { name: 'order', description: 'Order.', parameters: { type: 'object' } } },
];
const GO = [
  { role: 'system', content: 'Be brief.' },
  { role: 'user', content: 'Go.' },
];
const APIS = Object.keys(MODELS);

/** Resolves with the completion, or with the failure. */
const ask = (model, messages = GO, name = undefined) =>
  model
    .complete({
      turn: 1,
      name,
      signal: new AbortController().signal,
      transcript: async () => ({ tools: TOOLS, messages }),
    })
    .catch((failure) => failure);

async function read(api, response, options = {}, messages = GO) {
  const provider = await providerOf(response);
  const outcome = await ask(MODELS[api](provider, options), messages);
  return Object.assign(outcome, { sent: provider.requests[0]?.body });
}

/** The request that follows a response, once `edit` has changed its message. */
async function sentBack(api, response, edit = {}) {
  const provider = await providerOf(response);
  const model = MODELS[api](provider);
  const { message, native } = await ask(model);
  const results = message.tool_calls?.map(({ id }) => ({ role: 'tool', tool_call_id: id, content: 'ok' }));
  await ask(model, [...GO, { ...message, native, ...edit }, ...(results ?? [GO[1]])]);
  expect(provider.requests[1].complaint).toBeUndefined();
  return provider.requests[1].body;
}

describe('usage', () => {
  const details = (cached_tokens, reasoning_tokens) => ({
    prompt_tokens_details: { cached_tokens },
    completion_tokens_details: { reasoning_tokens },
  });
  test.each([
    ['reasoning within the output', { total_tokens: 120, ...details(64, 5) }, [100, 20, 64, 5]],
    ['reasoning beside the output', { total_tokens: 5120, ...details(0, 5000) }, [100, 5020, 0, 5000]],
    ['the same with no total', details(0, 5000), [100, 5020, 0, 5000]],
    ['reasoning in the total alone', { total_tokens: 150 }, [100, 50, 0, 30]],
    ['cached tokens beside the input', { total_tokens: 184, ...details(64, 0) }, [164, 20, 64, 0]],
    ['more cached tokens than input', details(900, 0), [1000, 20, 900, 0]],
    ['counts as text', { prompt_tokens: '100' }, [100, 20, 0, 0]],
  ])('with %s counts each token once', async (_what, stated, [input, output, cached, reasoning]) => {
    const usage = { prompt_tokens: 100, completion_tokens: 20, ...stated };
    expect((await read('chat', reply({ content: 'Hi.' }, 'stop', { usage }))).usage).toEqual({
      input,
      output,
      cached,
      reasoning,
    });
  });

  test.each(APIS)('from %s includes cached tokens in the input', async (api) => {
    expect((await read(api, SAYS[api]('Hi.'))).usage).toMatchObject({ input: 100, output: 20, cached: 64 });
  });
});

describe('the text of a reply', () => {
  test.each([
    ['<think>\nThe cap is 12.\n</think>\n\nDone.', 'Done.'],
    ['The cap is 12.\n</think>\n\nDone.', 'Done.'],
    ['[THINK]Hm.[/THINK]Done.', 'Done.'],
    ['Use <think>x</think> tags.'],
    ['Like this:\n```\n</think>\n```'],
    ['To order, Qwen writes `<tool_call>` and then order.'],
    ['{"name": "Ada", "arguments": 3}'],
  ])('%j gives its answer', async (text, answer = text) => {
    expect((await read('chat', says(text))).message.content).toBe(answer);
  });

  test.each([
    '<think>I never finish.',
    '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="order">',
    'Sure. <function=order>{"quantity":1}</function>',
    '[TOOL_CALLS]order{"quantity":1}',
    '{"name": "order", "parameters": {"quantity": 1}}',
  ])('%j is no answer', async (text) => {
    for (const api of APIS) expect((await read(api, SAYS[api](text))).advice.attempts).toBe(4);
  });

  test('may hold a large number that is exact, or that is in a string', async () => {
    const call = {
      id: 'a',
      function: { name: 'order', arguments: '{"wei":1000000000000000000,"id":"\\"1290384756102938471"}' },
    };
    const { message, malformed } = await read('chat', reply({ tool_calls: [call] }, 'tool_calls'));
    expect([message.tool_calls[0].function, malformed]).toEqual([call.function, undefined]);
  });

  test('may not hold a large number that the AI SDK has parsed', async () => {
    const { malformed } = await read('anthropic', blocks([block.call(order(2 ** 60), 'a')]));
    expect(malformed[0].problem).toContain('held exactly');
  });
});

describe('endings', () => {
  const half = [item.message('Half')];
  const incomplete = (reason) => items(half, { status: 'incomplete', incomplete_details: { reason } });
  const refusal = { ...item.message(''), content: [{ type: 'refusal', refusal: 'No.' }] };
  test.each([
    ['responses', 'truncated', incomplete('max_output_tokens')],
    ['responses', 'truncated', items(half), { maxTokens: 20 }],
    ['responses', 'model_refused', incomplete('content_filter')],
    ['responses', 'model_refused', items([refusal])],
    ['chat', 'truncated', reply({ content: 'Half' }, ''), { maxTokens: 20 }],
    ['anthropic', 'truncated', blocks([block.call(order(1), 'a')], 'max_tokens')],
    ['anthropic', 'truncated', blocks([block.text('x'.repeat(600_000))])],
    ['anthropic', 'model_refused', blocks([], 'refusal')],
  ])('%s can end %s (%#)', async (api, ended, response, options) => {
    expect((await read(api, response, options)).unusable.ended).toBe(ended);
  });

  const error = (status, type, headers) => ({
    status,
    headers,
    body: { type: 'error', error: { type, message: 'REASON' } },
  });
  test.each([
    ['responses', items([item.message('I will look.', 'commentary')]), { attempts: 4 }],
    ['responses', items(half, { status: 'in_progress' }), { attempts: 4 }],
    ['responses', items([], { status: 'failed', error: { code: 'server_error', message: 'Down' } }), {}],
    ['responses', error(429, 'insufficient_quota'), { attempts: 1 }],
    ['anthropic', error(529, 'overloaded_error'), {}],
    ['anthropic', error(429, 'rate_limit_error', { 'retry-after': '7' }), { waitMs: 7000 }],
    ['anthropic', error(401, 'authentication_error'), { attempts: 1 }],
    ['anthropic', { raw: '<html>' }, { attempts: 4 }],
    ['anthropic', blocks([block.text('Wait.')], 'pause_turn'), { attempts: 4 }],
    ['anthropic', (response) => response.destroy(), {}],
  ])('%s advises on retrying a failure (%#)', async (api, response, expected) => {
    const { attempts, waitMs } = (await read(api, response)).advice;
    expect({ attempts, waitMs }).toEqual(expected);
  });

  test('an error that calls for the Responses API names the flag', async () => {
    const body = { error: { message: 'Function tools with reasoning are not supported. Please use /v1/responses.' } };
    expect((await read('chat', { status: 400, body })).message).toContain('--api responses');
  });

  test('a provider of the AI SDK with no key is not retried', async () => {
    vi.stubEnv('ANTHROPIC_API_KEY', undefined);
    const failure = await ask(aiSdkModel(createAnthropic({ baseURL: (await providerOf()).baseUrl })('claude')));
    expect(failure).toMatchObject({ message: expect.stringContaining('API key is missing'), advice: { attempts: 1 } });
  });
});

describe('the Responses API', () => {
  test('gets its items back in order and whole', async () => {
    const output = [
      item.reasoning('rs_1'),
      item.message('Ordering.', 'commentary'),
      item.reasoning('rs_2'),
      item.call(order(1), 'a'),
    ];
    const sent = await sentBack('responses', items(output));
    expect(sent.input.slice(2)).toEqual([...output, { type: 'function_call_output', call_id: 'a', output: 'ok' }]);
    expect(sent).toMatchObject({
      store: false,
      include: ['reasoning.encrypted_content'],
      tools: [{ name: 'order', strict: false }],
    });
  });

  test('gets no id that it would have to look up', async () => {
    const clear = { type: 'reasoning', summary: [], content: [{ type: 'reasoning_text', text: 'Hm.' }] };
    const output = [{ id: 'rs_1', type: 'reasoning', summary: [] }, { id: 'rs_2', ...clear }, item.call(order(1), 'a')];
    const { input } = await sentBack('responses', items(output));
    expect(input.slice(2, -1)).toEqual([
      clear,
      { type: 'function_call', call_id: 'a', name: 'order', arguments: '{"quantity":1}' },
    ]);
  });

  test('answers with the final message, and gets the commentary back too', async () => {
    const output = [
      item.reasoning('rs_1'),
      item.message('Let me see.', 'commentary'),
      item.message('Done.', 'final_answer'),
    ];
    expect((await read('responses', items(output))).message.content).toBe('Done.');
    expect((await sentBack('responses', items(output))).input.slice(2, -1)).toEqual(output);
  });

  test('does not have the tools that it repeats recorded', async () => {
    const { wire } = await read('responses', items([item.message('Hi.')], { tools: [{ description: 'LONG' }] }));
    expect(JSON.parse(wire.response.body)).toMatchObject({ tools: 'not recorded', status: 'completed' });
  });

  test('cannot be made to store a response', () => {
    expect(() => MODELS.responses({ baseUrl: 'http://127.0.0.1' }, { body: { store: true } })).toThrow('"store"');
  });
});

describe('the AI SDK', () => {
  test('gets signed and redacted parts back, in order and unmerged', async () => {
    const redacted = { type: 'redacted_thinking', data: 'sealed' };
    const content = [
      block.text('A'),
      block.thinking('', 's1'),
      redacted,
      block.thinking('Hm.', 's2'),
      block.text('B'),
      block.call(order(1), 'a'),
    ];
    expect((await sentBack('anthropic', blocks(content))).messages[1].content).toEqual(content);
  });

  test('marks the instructions and the last message for the cache, only if asked', async () => {
    const { sent } = await read('anthropic', SAYS.anthropic('Hi.'), { cache: true, maxTokens: 50 });
    const marked = [{ cache_control: { type: 'ephemeral' } }];
    expect(sent).toMatchObject({ max_tokens: 50, system: marked, messages: [{ content: marked }] });
    expect(JSON.stringify((await read('anthropic', SAYS.anthropic('Hi.'))).sent)).not.toContain('cache_control');
  });

  test('takes another name only with a provider', async () => {
    const provider = await providerOf(SAYS.anthropic('Hi.'));
    const anthropic = createAnthropic({ baseURL: provider.baseUrl, apiKey: KEY });
    expect(await ask(aiSdkModel(anthropic('a')), GO, 'b')).toMatchObject({ advice: { attempts: 1 } });
    expect((await ask(aiSdkModel(anthropic('a'), { provider: anthropic }), GO, 'b')).model).toBe('b');
    expect(provider.requests.map(({ body }) => body.model)).toEqual(['b']);
  });

  test('of specification v4 gets tagged files, and its own calls are not run', async () => {
    const doGenerate = vi.fn(async () => ({
      content: [{ type: 'tool-call', toolName: 'order', input: '{}', providerExecuted: true }, block.text('Hi.')],
      finishReason: { unified: 'stop' },
      usage: { inputTokens: {}, outputTokens: {} },
    }));
    const model = aiSdkModel({
      specificationVersion: 'v4',
      provider: 'p',
      modelId: 'm',
      supportedUrls: {},
      doGenerate,
    });
    const attachments = [{ url: 'data:text/plain,a%20b', mediaType: 'text/plain' }];
    expect((await ask(model, [{ ...GO[1], attachments }])).message).toEqual({ role: 'assistant', content: 'Hi.' });
    expect(doGenerate.mock.calls[0][0].prompt[0].content[1].data).toEqual({ type: 'data', data: btoa('a b') });
  });

  test.each(['anthropic/claude', undefined, { specificationVersion: 'v2' }])('refuses %j', (given) => {
    expect(() => aiSdkModel(given)).toThrow('v3 or v4');
  });
});

test.each([
  [
    'responses',
    items([item.reasoning('rs_1'), item.message('SSN', 'commentary'), item.message('SSN'), item.call(order(1), 'a')]),
    'sealed-rs_1',
  ],
  [
    'anthropic',
    blocks([block.thinking('Hm.', 's1'), block.text('SS'), block.text('N'), block.call(order(1), 'a')]),
    's1',
  ],
  ['anthropic', blocks([block.thinking('I will say SSN.', 's1'), block.text('SSN')]), '***'],
])('%s never gets back text that a hook has masked (%#)', async (api, response, kept) => {
  const sent = JSON.stringify(await sentBack(api, response, { content: '***' }));
  expect([sent.includes('SS'), sent.split('***').length - 1, sent.includes(kept)]).toEqual([false, 1, true]);
});

describe('an attachment', () => {
  const image = { url: 'https://files.example/a.png', mediaType: 'image/png' };
  const pdf = { url: 'data:application/pdf;base64,JVBERg==', mediaType: 'application/pdf' };
  const video = { url: 'https://files.example/a.mp4', mediaType: 'video/mp4' };
  const sending = (...attachments) => [GO[0], { ...GO[1], attachments }];

  test.each([
    ['chat', [{ image_url: { url: image.url } }, { file: { file_data: pdf.url } }]],
    ['responses', [{ image_url: image.url }, { file_data: pdf.url, filename: 'attachment.pdf' }]],
    ['anthropic', [{ source: { url: image.url } }, { type: 'document', source: { data: 'JVBERg==' } }]],
  ])('is passed on to %s', async (api, parts) => {
    const { sent } = await read(api, SAYS[api]('Hi.'), {}, sending(image, pdf));
    expect((sent.input ?? sent.messages).at(-1)).toEqual({ role: 'user', content: expect.any(Array) });
    expect((sent.input ?? sent.messages).at(-1).content).toMatchObject([{ text: 'Go.' }, ...parts]);
  });

  test.each(APIS)('that %s cannot take fails once, and does not block the next message', async (api) => {
    const failure = await read(api, SAYS[api]('Hi.'), {}, sending(video));
    expect(failure).toMatchObject({
      message: expect.stringContaining('video/mp4'),
      advice: { attempts: 1 },
      sent: undefined,
    });
    const { sent, message } = await read(api, SAYS[api]('Hi.'), {}, [...sending(video), GO[1]]);
    expect([message.content, JSON.stringify(sent)]).toEqual(['Hi.', expect.stringContaining('which you cannot read')]);
  });
});

describe('secrets', () => {
  const repeating = (text) => ({
    status: 401,
    headers: { 'x-echo': text },
    body: { error: { type: 'e', message: `Bad ${text}` } },
  });
  const recorded = ({ message, advice }) => JSON.stringify([message, advice.wire]);

  test.each(APIS)('are removed from an error of %s', async (api) => {
    const failure = await read(api, repeating(KEY));
    expect([failure.message, recorded(failure).includes(KEY)]).toEqual([
      'The provider answered 401: Bad not recorded',
      false,
    ]);
  });

  test('include the headers that the openai package takes from the environment', async () => {
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'X-Team: tm-77123456\r\nX-Gateway: Bearer gw-77123456\r\n');
    expect(recorded(await read('chat', repeating('gw-77123456 tm-77123456')))).not.toContain('77123456');
  });

  const email = (body) => asks({ tool: 'order', args: { body } });
  test.each([
    ['a plain word', 'anything', GO],
    ['in the conversation', KEY, [{ role: 'user', content: `Mail ${KEY}.` }]],
  ])("leave the model's arguments alone when the key is %s", async (_what, apiKey, messages) => {
    const { message, malformed } = await read('chat', email(apiKey), { apiKey }, messages);
    expect([JSON.parse(message.tool_calls[0].function.arguments), malformed]).toEqual([{ body: apiKey }, undefined]);
  });

  test('in arguments stop the call, which never runs with changed ones', async () => {
    const completion = await read('chat', email(KEY));
    expect([completion.malformed[0].problem, JSON.stringify(completion).includes(KEY)]).toEqual([
      'the arguments hold a secret',
      false,
    ]);
  });
});

describe('the endpoint', () => {
  test.each([
    ['https://eu.api.openai.com/v1', 'max_completion_tokens'],
    ['https://shop.openai.azure.com/openai/v1', 'max_completion_tokens'],
    ['https://shop.services.ai.azure.com/openai/v1', 'max_completion_tokens'],
    ['https://api.openai.com.example/v1', 'max_tokens'],
  ])('%s gets %s', async (baseUrl, field) => {
    vi.stubGlobal('fetch', async () => Response.json(says('Hi.').body));
    const { wire } = await ask(MODELS.chat({ baseUrl }, { maxTokens: 9 }));
    expect(wire.request.params).toEqual({ model: 'm', stream: false, [field]: 9 });
  });

  test('is reached through the proxy in the environment, unless it is on loopback or in NO_PROXY', async () => {
    const provider = await providerOf(says('Hi.'));
    const { port } = new URL(provider.baseUrl);
    const tunnels = [];
    const proxy = http.createServer().on('connect', ({ url }, socket) => {
      tunnels.push(url);
      if (url.endsWith(':443')) return socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
      socket.write('HTTP/1.1 200 OK\r\n\r\n');
      return socket.unref().pipe(net.connect(port, '127.0.0.1').unref()).pipe(socket);
    });
    await once(proxy.listen(0, '127.0.0.1').unref(), 'listening');
    for (const name of ['http_proxy', 'https_proxy', 'no_proxy']) vi.stubEnv(name, undefined);
    const address = `http://127.0.0.1:${proxy.address().port}`;
    const at = (baseUrl) => ask(MODELS.chat({ baseUrl }));

    vi.stubEnv('HTTPS_PROXY', address);
    expect((await at('https://model.invalid/v1')).message).toContain('403');
    vi.stubEnv('HTTP_PROXY', address);
    // On Linux and macOS 0.0.0.0 is this machine too, though it is no loopback address.
    vi.stubEnv('NO_PROXY', '0.0.0.0');
    for (const baseUrl of ['http://model.invalid/v1', provider.baseUrl, `http://0.0.0.0:${port}/v1`]) {
      expect((await at(baseUrl)).message.content).toBe('Hi.');
    }
    expect(tunnels).toEqual(['model.invalid:443', 'model.invalid:80']);
  });
});

describe('fallback', () => {
  const failing = (status, headers) => ({ status, headers, body: { error: { message: `E${status}` } } });
  async function over(first, second, { name, ...options } = {}) {
    const providers = [await providerOf(first), await providerOf(second)];
    const model = fallback(
      MODELS.chat(providers[0], { model: 'a', ...options }),
      MODELS.chat(providers[1], { model: 'b' }),
    );
    const outcome = await ask(model, GO, name);
    return Object.assign(outcome, {
      asked: providers.flatMap(({ requests }) => requests.map(({ body }) => body.model)),
    });
  }

  test.each([
    ['an outage', failing(503), 'E503'],
    ['a bad key', failing(401), 'E401'],
    ['a stall', () => {}, 'timed out'],
  ])('moves on at %s', async (_what, response, reason) => {
    const outcome = await over(response, says('Hi.'), { timeout: reason === 'timed out' ? 200 : '1m' });
    expect(outcome).toMatchObject({
      model: 'b',
      passedOver: [{ model: 'a', reason: expect.stringContaining(reason) }],
    });
  });

  test('does not ask another model to overrule a refusal', async () => {
    const outcome = await over(reply({ refusal: 'No.' }, 'stop'), says('Hi.'));
    expect([outcome.unusable.ended, outcome.asked]).toEqual(['model_refused', ['a']]);
  });

  test('gives a name to the first model only, and fails if there is no such model', async () => {
    expect((await over(failing(503), says('Hi.'), { name: 'x' })).asked).toEqual(['x', 'b']);
    expect(await over(failing(404), says('Hi.'), { name: 'x' })).toMatchObject({
      asked: ['x'],
      advice: { attempts: 1 },
    });
  });

  test('is retried only if one of its models may recover', async () => {
    const passing = await over(failing(401), failing(429, { 'retry-after': '3' }));
    expect(passing).toMatchObject({
      message: expect.stringMatching(/a: .*E401.*b: .*E429/),
      advice: { attempts: 12, waitMs: 3000 },
    });
    expect((await over(failing(401), failing(400))).advice.attempts).toBe(1);
  });

  test("pads another model's calls for a provider that demands reasoning or signatures", async () => {
    const signed = { ...wireCall(order(1), 'a'), extra_content: { google: { thought_signature: 'own' } } };
    const provider = await providerOf(reply({ reasoning_content: 'Own.', tool_calls: [signed] }, 'tool_calls'));
    const { message, native } = await ask(MODELS.chat(provider));
    const foreign = {
      ...message,
      reasoning_content: 'Theirs.',
      tool_calls: [{ ...signed, id: 'b' }],
      native: { origin: 'x' },
    };
    const result = (id) => ({ role: 'tool', tool_call_id: id, content: 'ok' });
    await ask(MODELS.chat(provider), [...GO, { ...message, native }, result('a'), foreign, result('b')]);
    const [, , own, , padded] = provider.requests[1].body.messages;
    expect(own).toEqual(message);
    const placeholder = { google: { thought_signature: 'skip_thought_signature_validator' } };
    expect(padded).toMatchObject({ reasoning_content: '', tool_calls: [{ extra_content: placeholder }] });
  });
});

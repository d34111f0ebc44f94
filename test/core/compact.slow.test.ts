import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { asks, reply, says, startProvider } from '../support/provider.js';
import { askFirst, look, order } from '../support/shop.js';

const LONG = 'x'.repeat(400);
const ones = (count) => Array.from({ length: count }, () => order(1));

const isSummary = (body) => body.messages[0].content.startsWith('Summarise');
const extra = (_lv, shop, { afterTokens = 500 }) => ({
  ...shop,
  maxTurns: 100,
  compact: { afterTokens, model: 'small' },
});

/** A provider that counts tokens by the request's size, and gives `replies` in order to all but requests for a summary. */
async function modelOf(replies, summarise = () => says('So far, so good.')) {
  let given = 0;
  const { baseUrl, requests } = await startProvider(async (body, all) => {
    const answer = isSummary(body) ? await summarise(body) : replies[given++];
    const usage = { prompt_tokens: Math.ceil(all.at(-1).raw.length / 4), completion_tokens: 1 };
    return answer.status ? answer : { body: { ...answer.body, usage } };
  });
  const bodies = (wanted) => requests.map(({ body }) => body).filter((body) => isSummary(body) === wanted);
  const model = liveModel({ baseUrl, model: 'large', apiKey: '' });
  return { model, requests, summaries: () => bodies(true), turns: () => bodies(false) };
}

const TOO_LONG = { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too many tokens.' } } };
const orders = (count) => ones(count).map((call) => asks(call));
const tools = { order: () => LONG };

describe.concurrent('on a worker', () => {
  test('every request is valid after many summaries, whichever worker has which transcript', async ({ lab }) => {
    const provider = await modelOf([...orders(10), says('Done.')]);
    // Results past 64 KB reach a worker by query, and so does the request for their summary.
    const setup = {
      model: provider.model,
      extra,
      params: { afterTokens: 60_000 },
      tools: { order: () => LONG.repeat(170) },
    };
    await lab.worker(setup);
    const { result } = await lab.run(setup);
    expect(result).toMatchObject({ output: 'Done.', turns: 11 });
    expect(provider.requests.flatMap(({ complaint }) => complaint ?? [])).toEqual([]);
    expect(provider.summaries().length).toBeGreaterThan(1);
    for (const { model, tools, messages } of provider.summaries())
      expect([model, tools, messages.length]).toEqual(['small', undefined, 1]);
    expect(provider.summaries()[1].messages[0].content).toContain('So far, so good.');
    for (const { messages } of provider.turns()) expect(JSON.stringify(messages).length).toBeLessThan(4 * 60_000);
  });

  test('the summariser reads nothing that a hook masked or withheld', async ({ lab }) => {
    const hooks = (lv) => [
      lv.redact({ name: 'mask', pattern: /secret-\w+/, covers: ['prompts', 'results'] }),
      { name: 'withhold', post: ({ args }) => (args.quantity === 2 ? lv.veto('private') : undefined) },
      { name: 'block', reply: ({ text }) => (text.includes('hidden') ? lv.veto('no') : undefined) },
      { name: 'clamp', pre: ({ args }) => (args.quantity === 4242 ? lv.replace({ quantity: 3 }) : undefined) },
      { name: 'deny', pre: ({ args }) => (args.quantity === 5353 ? lv.veto('no') : undefined) },
    ];
    const thinking = reply({ ...asks(order(4242)).body.choices[0].message, reasoning_content: 'hidden' }, 'tool_calls');
    const provider = await modelOf([
      says('A hidden thing.'),
      thinking,
      asks(order(2), order(5353)),
      ...orders(6),
      says('Done.'),
    ]);
    const leaky = { order: ({ quantity }) => `${quantity === 2 ? 'hidden' : 'secret-result'} ${LONG}` };
    await lab.run({ model: provider.model, extra, hooks, tools: leaky }, { prompt: 'I am secret-user.' });
    const read = provider
      .summaries()
      .map(({ messages }) => messages[0].content)
      .join();
    expect(read).toContain('order {\\"quantity\\":\\"[set by a rule]\\"}');
    expect(read).toContain('the result was withheld');
    expect(read).not.toMatch(/secret-|hidden|4242|5353/);
  });

  test.for([
    ['calls a tool', asks(order(7)), 2],
    ['is no shorter', says(LONG.repeat(40)), 2],
    // These two may mean that the request was too long, so the larger of the two is sent again at half its size.
    ['is cut off', reply({ content: 'So f' }, 'length'), 3],
    ['is refused', { status: 400, body: { error: { message: 'No.' } } }, 3],
  ])('the turns stay if the summariser %s, and it is not asked at every turn', async ([, answer, asked], { lab }) => {
    const provider = await modelOf([...orders(12), says('Done.')], () => answer);
    const { result } = await lab.run({ model: provider.model, extra, tools, params: { afterTokens: 1200 } });
    expect(result).toMatchObject({ output: 'Done.', messages: 27 });
    expect(lab.quantities).not.toContain(7);
    expect(provider.summaries()).toHaveLength(asked);
  });

  test('a "too long" error compacts and tries again, once for each request', async ({ lab }) => {
    const provider = await modelOf([...orders(3), TOO_LONG, ...orders(2), TOO_LONG, TOO_LONG]);
    const { result } = await lab.run({ model: provider.model, extra, tools, params: { afterTokens: 1e6 } });
    expect(result).toMatchObject({ type: 'ModelError', message: expect.stringContaining('Too many tokens') });
    expect(provider.turns().map(({ messages }) => messages.length)).toEqual([2, 4, 6, 8, 5, 7, 9, 5]);
    expect(lab.ran).toHaveLength(5);
  });

  test('a result that is too long for the model ends neither its exchange nor a later one', async ({ lab }) => {
    const fits = (body, answer) => (JSON.stringify(body).length > 50_000 ? TOO_LONG : answer);
    const { baseUrl } = await startProvider((body, { length }) =>
      fits(body, length === 1 ? asks(order(1)) : says('Fine.')),
    );
    const model = liveModel({ baseUrl, model: 'large', apiKey: '' });
    await lab.worker({ model, extra, tools: { order: () => LONG.repeat(200) } });
    const say = (message) => lab.client.chat(lab.name, { id: lab.name, message });
    expect(await say('Order.')).toMatchObject({ output: 'Fine.', effects: [{ tool: 'order' }] });
    expect(await say('Hello?')).toMatchObject({ output: 'Fine.' });
  });

  test("with no compact option, a chat that has outgrown the model is summarised by the run's own", async ({ lab }) => {
    const provider = await modelOf([...orders(2), TOO_LONG, says('Better.')]);
    await lab.worker({ model: provider.model, tools });
    expect(await lab.client.chat(lab.name, { id: lab.name, message: 'Order.' })).toMatchObject({ output: 'Better.' });
    expect(provider.summaries().map(({ model }) => model)).toEqual(['large']);
  });

  test('a call that waits for approval is not summarised away', async ({ lab }) => {
    const looks = ones(6).map(() => asks(look(1)));
    const provider = await modelOf([asks(order(8)), ...looks, says('Looked.'), says('Ordered.')]);
    await lab.worker({ model: provider.model, extra, hooks: askFirst, tools: { look: () => LONG } });
    const say = (message) => lab.client.chat(lab.name, { id: lab.name, message });
    const first = say('Order.');
    await until(() => provider.requests.length > 0);
    const { request } = await lab.event(lab.name, 'approval');
    expect([(await say('Look.')).output, (await first).ended]).toEqual(['Looked.', 'waiting']);
    expect(JSON.stringify(provider.turns().at(-1))).toMatch(
      /waiting for a person's approval[^"]*order \{\\"quantity\\":8/,
    );
    await lab.client.approve(request.id, { by: 'Ada' });
    await until(() => provider.turns().length === 9);
    expect(provider.turns().at(-1).messages.at(-1).content).toContain('did 8');
  });

  test('a cancel does not wait for the summary', async ({ lab }) => {
    const provider = await modelOf(orders(9), gate);
    await lab.worker({ model: provider.model, extra, tools });
    const { id, result } = await lab.start();
    await until(() => provider.summaries().length > 0);
    await lab.client.cancel(id);
    await expect(result()).rejects.toMatchObject({ ended: 'cancelled' });
  });
});

import { UsageError } from 'loop-veto';
import { backtest } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { agentOf, gate, test, until } from '../support/lab.js';
import { asks, complaintAbout, providerOf, reply, says, startProvider } from '../support/provider.js';
import { askFirst, callsOf, limit, order, pay, statuses, turns } from '../support/shop.js';

const REPLAYING = { maxCachedWorkflows: 0 };
const say = (lab, message, options) => lab.client.chat(lab.name, { id: lab.name, message, ...options });
const unchanged = async (lab, setup) =>
  (await backtest(agentOf({ name: lab.name, ...setup }), [{ startedAt: 0, load: () => lab.history(lab.name) }]))
    .changes;

describe.concurrent('a chat message', () => {
  test('that is sent again, at once, later or after the end, acts once and gives the first result', async ({ lab }) => {
    await lab.worker({ replies: [...turns(order(1)), ...turns(order(2)), 'Third.'] });
    const twice = (messageId) => Promise.all([1, 2].map(() => say(lab, 'Order.', { messageId })));
    const [first, second] = [await twice('a'), await twice('b')];
    expect(first.map(({ turns }) => turns).concat(second.map(({ turns }) => turns))).toEqual([2, 2, 4, 4]);
    expect(await say(lab, 'More.')).toMatchObject({ output: 'Third.' });
    expect(await lab.client.send(lab.name, 'Other words.', { messageId: 'b' })).toEqual(second[0]);

    await lab.client.cancel(lab.name);
    await lab.client.result(lab.name).catch(() => {});
    expect(await say(lab, 'Order.', { messageId: 'a' })).toEqual(first[0]);
    await expect(say(lab, 'Hello?')).rejects.toMatchObject({ code: 'closed' });
    expect(lab.quantities).toEqual([1, 2]);
  });

  test('is refused with a code that a server can tell apart', async ({ lab }) => {
    const extra = ({ z }, shop) => ({ ...shop, context: z.object({ user: z.string() }) });
    await lab.worker({ extra, replies: ['One.', 'Two.', 'Three.'] });
    await say(lab, 'Hi.', { context: { user: 'ada' } });
    const codeOf = (sending) => sending.catch((error) => error instanceof UsageError && error.code);
    expect(await codeOf(say(lab, 'Hi.', { context: { user: 'bo' } }))).toBe('other_context');
    expect(await codeOf(say(lab, 'x'.repeat(600_000)))).toBe('too_large');
    expect(await codeOf(lab.client.send(`${lab.name}-none`, 'Hi.'))).toBe('not_found');
    await expect(lab.client.chat('another', { id: lab.name, message: 'Hi.' })).rejects.toThrow(/no chat with another/);
    expect((await say(lab, 'Hi.')).output).toBe('Two.');
  });

  test('among many at once gets its own answer', async ({ lab }) => {
    const landing = gate();
    const numbers = Array.from({ length: 12 }, (_, index) => `${index}`);
    await lab.worker({ tools: { order: () => landing }, replies: [...turns(order(1)), ...numbers] });
    const first = say(lab, 'Order.');
    await until(() => lab.ran.length > 0);
    const others = Promise.all(numbers.map((number) => say(lab, number).catch(() => say(lab, number))));
    landing.open();
    const [results] = await Promise.all([others, first]);
    const { turns: played } = await lab.client.trace(lab.name);
    expect(results.map((result) => played[result.turns - 1].said)).toEqual(numbers);
  });

  test('can bring a history, whose user messages pass the prompt hooks', async ({ lab }) => {
    const hooks = (lv) => [
      lv.redact({ name: 'mask', pattern: /\d+/, covers: ['prompts'] }),
      { name: 'polite', prompt: ({ text }) => (text === 'Fool.' ? lv.veto('rude') : undefined) },
    ];
    await lab.worker({ hooks, replies: ['Yes.'] });
    const history = ['assistant Welcome.', 'user PIN 12', 'user Fool.', 'assistant Noted.'].map((line) => ({
      role: line.split(' ')[0],
      text: line.replace(/^\w+ /, ''),
    }));
    expect(await say(lab, 'Is 7 fine?', { history })).toMatchObject({ output: 'Yes.', turns: 1 });
    expect((await lab.client.trace(lab.name)).messages.slice(1).map(({ content }) => content)).toEqual([
      'Welcome.',
      'PIN [redacted]',
      'Noted.',
      'Is [redacted] fine?',
      'Yes.',
    ]);
    expect(await unchanged(lab, { hooks })).toEqual([]);
  });
});

test('an error ends only its exchange, the budget carries on, and a hard stop closes the chat', async ({ lab }) => {
  const provider = await providerOf(
    asks(order(8)),
    reply({ content: 'And so on and' }, 'length'),
    { status: 401, body: { error: { message: 'bad key' } } },
    asks(order(1)),
    asks(order(1)),
    asks(order(8)),
  );
  const hooks = (lv) => [
    { name: 'polite', prompt: ({ text }) => (text === 'Fool.' ? lv.veto('rude') : undefined) },
    lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 12, onVeto: 'stop' }),
  ];
  await lab.worker({ hooks, model: liveModel({ ...provider, model: 'm' }), options: REPLAYING });
  expect(await say(lab, 'Eight.', { maxTurns: 2 })).toMatchObject({ ended: 'truncated', output: null });
  await expect(say(lab, 'Again.')).rejects.toMatchObject({ name: 'RunError', type: 'ModelError' });
  expect(await say(lab, 'Fool.')).toMatchObject({ ended: 'vetoed', reason: 'rude' });
  expect(await say(lab, 'Two more.')).toMatchObject({ ended: 'turns_exhausted' });
  expect(await say(lab, 'Eight.')).toMatchObject({ ended: 'vetoed', reason: expect.stringContaining('10 of 12') });
  await expect(say(lab, 'Hello?')).rejects.toMatchObject({ code: 'closed' });
  expect(provider.requests.map(({ complaint }) => complaint)).toEqual(Array(6).fill(undefined));
  expect(provider.requests.at(-1).raw).not.toMatch(/Fool|And so on/);
  expect(await unchanged(lab, { hooks })).toEqual([]);
});

test('a back-test does not take a computed default for a change', async ({ lab }) => {
  const extra = ({ z }, shop) => ({
    ...shop,
    tools: {
      order: {
        description: '',
        input: z.object({ quantity: z.number(), ref: z.number().default(() => Math.random()) }),
      },
    },
  });
  await lab.worker({ extra, replies: turns(order(1)) });
  expect((await say(lab, 'Order.')).effects).toHaveLength(1);
  expect(await unchanged(lab, { extra })).toEqual([]);
});

test('replies that are cut off count against the token budget of a chat', async ({ lab }) => {
  const provider = await providerOf(reply({ content: 'And so on and' }, 'length'));
  await lab.worker({
    hooks: (lv) => [lv.tokenBudget({ name: 'tokens', max: 200 })],
    model: liveModel({ ...provider, model: 'm' }),
  });
  expect([(await say(lab, 'One.')).ended, (await say(lab, 'Two.')).ended]).toEqual(['truncated', 'vetoed']);
});

test('send tells what was done if its run is terminated, and is refused at once by a run without idle', async ({
  lab,
}) => {
  await lab.worker({ hooks: askFirst, replies: ['Hello.', { calls: [pay(1), order(1)] }] });
  const { id } = await lab.start({ idle: '1h' });
  const sending = lab.client.send(id, 'Pay.').catch((error) => error);
  await lab.event(id, 'approval');
  await lab.temporal.workflow.getHandle(id).terminate();
  expect(await sending).toMatchObject({ name: 'RunError', ended: 'terminated', progress: { effects: [pay(1)] } });

  await lab.deploy({ hooks: askFirst, replies: turns(order(1)) });
  const other = await lab.start();
  await lab.event(other.id, 'approval');
  await expect(lab.client.send(other.id, 'Hello?', { messageId: 'a' })).rejects.toThrow(/without `idle`/);
});

test('an attachment that the provider refuses fails no exchange', async ({ lab }) => {
  const refusal = { status: 400, body: { error: { message: 'cannot fetch the image' } } };
  const provider = await startProvider((body) => (JSON.stringify(body).includes('gone.png') ? refusal : says('Fine.')));
  await lab.worker({ model: liveModel({ ...provider, model: 'm' }) });
  const attachments = [{ url: 'http://127.0.0.1:9/gone.png', mediaType: 'image/png' }];
  expect((await say(lab, 'Look.', { attachments })).output).toBe('Fine.');
  expect((await say(lab, 'Never mind.')).output).toBe('Fine.');
  expect(provider.requests.at(-1).body.messages[1].content).toMatch(/^Look\.\n.*could not be delivered/);
});

describe.concurrent('while a call waits for approval', () => {
  const hooks = (lv) => [
    lv.approval({ name: 'ask', tool: 'order' }),
    lv.budget({ name: 'limit', tool: ['order', 'pay'], amount: (args) => args.quantity, max: 12 }),
  ];
  async function deferring(lab, paid) {
    const replies = [{ calls: [order(8), pay(1)] }, { calls: [order(8), pay(paid)] }, 'Soon.', 'It is over.', 'Bye.'];
    await lab.worker({ hooks, replies, options: REPLAYING });
    const first = say(lab, 'Order eight.');
    const { request } = await until(() => lab.event(lab.name, 'approval').catch(() => undefined));
    expect(await say(lab, 'Any news?')).toMatchObject({ ended: 'no_tool_calls', output: 'Soon.' });
    expect(await first).toMatchObject({ ended: 'waiting', output: null });
    return request;
  }

  test.for([
    [1, 'done', 'did 8'],
    [5, 'vetoed', '5 of 12 used'],
  ])('messages are answered, and after %i more is spent the call is %s', async ([paid, status, told], { lab }) => {
    const request = await deferring(lab, paid);
    await lab.client.approve(request.id, { by: 'Ada' });
    expect((await lab.event(lab.name, 'answer', 2)).result.output).toBe('It is over.');
    const trace = await lab.client.trace(lab.name);
    expect(statuses(callsOf(trace))).toEqual([status, 'skipped', 'vetoed', 'done']);
    expect(callsOf(trace)[2].hooks.at(-1).veto).toBe('the same call is already waiting for approval');
    expect([trace.messages[3].content, trace.messages.at(-2).content]).toEqual([
      expect.stringContaining("waiting for a person's approval"),
      expect.stringContaining(told),
    ]);
    expect(complaintAbout(trace)).toBeUndefined();
    expect(await unchanged(lab, { hooks })).toEqual([]);
  });

  test('an interrupt leaves the request of an earlier exchange open', async ({ lab }) => {
    const request = await deferring(lab, 1);
    await lab.client.interrupt(lab.name);
    await lab.client.approve(request.id, { by: 'Ada' });
    expect((await lab.event(lab.name, 'answer', 2)).result.effects).toContainEqual(order(8));
    expect(await unchanged(lab, { hooks })).toEqual([]);
  });
});

describe.concurrent('an interrupt', () => {
  test('waits for a write in flight, skips the rest, and does not reach the next message', async ({ lab }) => {
    const landing = gate();
    const replies = [{ calls: [order(1), order(8)] }, ...turns(order(7))];
    await lab.worker({ hooks: limit, tools: { order: () => landing }, replies });
    const first = say(lab, 'Order.');
    await until(() => lab.ran.length > 0);
    await lab.client.interrupt(lab.name);
    landing.open('landed');
    expect(await first).toMatchObject({ ended: 'interrupted', effects: [order(1)], unknown: [] });
    await lab.client.interrupt(lab.name);
    expect(await say(lab, 'Well?')).toMatchObject({ ended: 'no_tool_calls', effects: [order(1), order(7)] });
    expect(await unchanged(lab, { hooks: limit })).toEqual([]);
  });

  test('loses none of the history that is still being judged', async ({ lab }) => {
    const reading = gate();
    const hooks = () => [{ name: 'slow', prompt: (_prompt, run) => void run.read('look', { quantity: 0 }) }];
    await lab.worker({ hooks, tools: { look: () => reading }, replies: ['Yes.'] });
    const first = say(lab, 'Now.', { history: [{ role: 'user', text: 'Earlier.' }] });
    await until(() => lab.ran.length > 0);
    await lab.client.interrupt(lab.name);
    reading.open('read');
    expect((await first).ended).toBe('interrupted');
    expect((await lab.client.trace(lab.name)).messages[1].content).toBe('Earlier.');
  });

  test('cuts a model call and an approval short', async ({ lab }) => {
    const provider = await providerOf(() => {}, asks(order(1)), says('Fine.'));
    await lab.worker({ hooks: askFirst, model: liveModel({ ...provider, model: 'm' }) });
    for (const underWay of [() => provider.requests.length > 0, () => lab.event(lab.name, 'approval')]) {
      const sending = say(lab, 'Go.');
      await until(underWay);
      await lab.client.interrupt(lab.name);
      expect((await sending).ended).toBe('interrupted');
    }
    expect(await say(lab, 'Go.')).toMatchObject({ output: 'Fine.', effects: [] });
  });
});

test('follow resumes from a cursor, and gives new kinds of event only when asked', async ({ lab }) => {
  const hooks = (lv) => [lv.redact({ name: 'mask', pattern: /\d/, covers: ['replies'] })];
  const { id } = await lab.run({ hooks, replies: [{ text: 'Ordering 1.', calls: [order(1)] }, 'Done.'] });
  const read = async (options) => {
    const events = [];
    for await (const event of lab.client.follow(id, options)) events.push(event);
    return events;
  };
  const all = await read({ detailed: true });
  expect((await read()).map(({ type }) => type)).toEqual(['turn', 'call', 'turn', 'end']);
  expect(all.filter(({ type }) => type === 'said').map(({ text }) => text)).toEqual([
    'Go.',
    'Ordering [redacted].',
    'Done.',
  ]);
  const [started, over] = all.filter(({ type }) => type.startsWith('call'));
  expect([started.type, started.id]).toEqual(['call_started', over.id]);
  for (const index of [0, 4, all.length - 1]) {
    expect(await read({ detailed: true, after: all[index].cursor })).toEqual(all.slice(index + 1));
  }
});

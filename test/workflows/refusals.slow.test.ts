// A conversation with no option set, whose provider refuses things.
import { traceToText } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { test } from '../support/lab.js';
import { asks, reply, says, startProvider } from '../support/provider.js';
import { look, order } from '../support/shop.js';

const NO = { status: 400, body: { error: { message: 'Request rejected.' } } };
const DOWN = { status: 503, body: { error: { message: 'Overloaded.' } } };
const PHOTO = { url: 'data:image/png;base64,iVBORw0KGgo=', mediaType: 'image/png' };
const LINK = { url: 'https://files.example/signed.png', mediaType: 'image/png' };

const isSummary = ({ messages }) => String(messages[0].content).startsWith('Summarise');

function obey(body) {
  if (isSummary(body)) return says('So far, so good.');
  const { content } = body.messages.at(-1);
  if (content === 'Look.') return asks(look(1), look(2));
  return content === 'Order.' ? asks(order(1)) : says('Fine.');
}

/** `refuse` is given each request as text, and answers in the model's place if it wants to. */
async function chatWith(lab, refuse, setup = {}) {
  const provider = await startProvider((body) => refuse(JSON.stringify(body.messages), body) || obey(body));
  await lab.worker({ model: liveModel({ ...provider, model: 'm', apiKey: '', attempts: 1 }), ...setup });
  const say = (message, more) => lab.client.chat(lab.name, { id: lab.name, message, ...more }).catch((error) => error);
  const { requests } = provider;
  const summaries = () => requests.filter(({ body }) => isSummary(body));
  return { say, requests, summaries, lastSent: () => JSON.stringify(requests.at(-1).body.messages) };
}

describe.concurrent('what a provider refuses', () => {
  test('a message is set aside, and nothing else is lost', async ({ lab }) => {
    const { say, lastSent, summaries, requests } = await chatWith(lab, (sent) => sent.includes('FILTERED') && NO);
    await say('My name is Ada.', { attachments: [LINK] });
    await say('Order.');
    expect(await say('So FILTERED.')).toMatchObject({ ended: 'model_refused', reason: /Request rejected/ });
    expect(await say('Hello?')).toMatchObject({ output: 'Fine.' });
    expect(lastSent()).toMatch(/Ada.*signed\.png.*did 1.*This message is left out.*Hello\?/);
    expect([summaries(), requests.flatMap(({ complaint }) => complaint ?? [])]).toEqual([[], []]);
    expect(traceToText(await lab.client.trace(lab.name))).toContain('refused by the provider: set aside message 8');
  });

  test('a message to which the model refuses to reply is set aside', async ({ lab }) => {
    const { say } = await chatWith(
      lab,
      (sent) => sent.includes('FILTERED') && reply({ content: '' }, 'content_filter'),
    );
    expect([(await say('So FILTERED.')).ended, (await say('Hello?')).output]).toEqual(['model_refused', 'Fine.']);
  });

  test('a result is set aside for the model alone, which is told how the call went', async ({ lab }) => {
    const hooks = (lv) => [{ name: 'sees', reply: (_reply, run) => lv.note(`${run.calls[0]?.result}`) }];
    const tools = { look: ({ quantity }) => (quantity === 1 ? 'a FILTERED page' : 'a clean page') };
    const { say, lastSent } = await chatWith(lab, (sent) => sent.includes('FILTERED') && NO, { hooks, tools });
    expect(await say('Look.')).toMatchObject({ output: 'Fine.' });
    expect(lastSent()).toMatch(/result is left out.*status is: done.*a clean page/);
    expect((await lab.client.trace(lab.name)).turns.at(-1).hooks[0].note).toBe('a FILTERED page');
  });

  test('a link that has expired is set aside, and the other file and the words stay', async ({ lab }) => {
    let hasExpired = false;
    const { say, lastSent } = await chatWith(lab, (sent) => hasExpired && sent.includes('signed.png') && NO);
    await say('My receipt.', { attachments: [LINK] });
    await say('My parcel.', { attachments: [PHOTO] });
    hasExpired = true;
    expect(await say('Hello?')).toMatchObject({ output: 'Fine.' });
    expect(lastSent()).toMatch(/My receipt.*could not be delivered.*iVBORw0KGgo/);
  });

  test.for([
    ['an outage', DOWN, Infinity],
    ['a refusal of every request', NO, Infinity],
    ['a refusal that does not come again', NO, 1],
  ])('%s drops nothing', async ([, failure, times], { lab }) => {
    let left = 0;
    const { say, lastSent } = await chatWith(lab, () => left-- > 0 && failure);
    await say('Order.', { attachments: [LINK] });
    left = times;
    const result = await say('My parcel.', { attachments: [PHOTO] });
    expect(result).toMatchObject(times > 1 ? { type: 'ModelError' } : { output: 'Fine.' });
    left = 0;
    await say('Hello?');
    expect(lastSent()).toMatch(/Order.*signed\.png.*My parcel.*iVBORw0KGgo/);
    expect(lastSent()).not.toMatch(/left out|not be delivered/);
  });
});

describe.concurrent('a full window', () => {
  const TOO_LONG = { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too many tokens.' } } };

  test.for([
    ['says so', TOO_LONG],
    ['uses words of its own', NO],
    ['cuts the reply short', reply({ content: 'Well' }, 'length')],
  ])('is met with a summary if the provider %s', async ([, full], { lab }) => {
    const { say, summaries, lastSent } = await chatWith(lab, (sent) => sent.length > 10_000 && full);
    for (let message = 1; message <= 5; message++) {
      expect(await say(`${message} ${'word '.repeat(600)}`)).toMatchObject({ output: 'Fine.' });
    }
    expect(summaries().length).toBeGreaterThan(0);
    expect(lastSent()).toContain('So far, so good.');
  });

  test('cuts results that are too large by themselves, and then summarises them in a request that fits', async ({
    lab,
  }) => {
    const tools = { look: () => 'line '.repeat(20_000) };
    const { say, lastSent, summaries } = await chatWith(
      lab,
      (sent, body) => sent.length > (isSummary(body) ? 8000 : 30_000) && TOO_LONG,
      { tools },
    );
    expect(await say('Look.')).toMatchObject({ output: 'Fine.' });
    expect(lastSent()).toContain('of 100000 bytes shown');
    expect(await say('word '.repeat(2000))).toMatchObject({ output: 'Fine.' });
    expect(lastSent()).toContain('So far, so good.');
    expect(summaries().at(-1).body.messages[0].content).toMatch(/^user: "Look\."$/m);
  });

  test('loses no turn while the summariser is down', async ({ lab }) => {
    let isDown = true;
    const { say, summaries } = await chatWith(lab, (sent, body) =>
      isSummary(body) ? isDown && DOWN : sent.length > 10_000 && TOO_LONG,
    );
    await say(`I am Ada. ${'word '.repeat(1200)}`);
    const again = () => say('word '.repeat(1200), { messageId: 'second' });
    expect(await again()).toMatchObject({ type: 'ModelError', message: expect.stringContaining('Overloaded') });
    isDown = false;
    expect(await again()).toMatchObject({ output: 'Fine.' });
    expect(summaries().at(-1).raw).toContain('I am Ada.');
  });

  test('sets aside a message that is too long by itself', async ({ lab }) => {
    const { say } = await chatWith(lab, (sent) => sent.length > 10_000 && TOO_LONG);
    expect([(await say('word '.repeat(4000))).ended, (await say('Hello?')).output]).toEqual(['model_refused', 'Fine.']);
  });
});

describe.concurrent('a message that is sent again', () => {
  test('goes on from where its exchange failed, and repeats no write', async ({ lab }) => {
    let isDown = true;
    const options = { maxCachedWorkflows: 0 };
    const { say, lastSent } = await chatWith(lab, (sent) => isDown && sent.includes('did 1') && DOWN, { options });
    const send = () => say('Order.', { messageId: 'm1' });
    expect([(await send()).type, (await send()).type]).toEqual(['ModelError', 'ModelError']);
    isDown = false;
    const results = [...(await Promise.all([send(), send()])), await send()];
    expect(results).toMatchObject(Array(3).fill({ output: 'Fine.', turns: 2 }));
    expect([lab.quantities, lastSent().match(/Order\./g).length]).toEqual([[1], 1]);
    await lab.client.cancel(lab.name);
    await lab.client.result(lab.name).catch(() => {});
    expect(await send()).toMatchObject({ output: 'Fine.' });
  });

  test('gives its error once a later message has come', async ({ lab }) => {
    let isDown = true;
    const { say, requests } = await chatWith(lab, () => isDown && DOWN);
    await say('One.', { messageId: 'm1' });
    isDown = false;
    await say('Two.');
    expect([(await say('One.', { messageId: 'm1' })).type, requests.length]).toEqual(['ModelError', 2]);
  });
});

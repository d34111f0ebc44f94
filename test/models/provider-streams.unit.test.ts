// How each protocol reads a provider's stream, by direct calls to a model.
import { fallback } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { chunk, eventsOf, sse, streams } from '../support/events.js';
import { KEY, MODELS, SAYS } from '../support/models.js';
import { gate } from '../support/plain.js';
import { block, blocks, item, items, providerOf, reply, says, USAGE, wireCall } from '../support/provider.js';
import { order } from '../support/shop.js';

const TEXT = 'Ordering 🥛 now.';
const THINKS_AND_CALLS = {
  chat: reply(
    { reasoning_content: 'Hmm, milk.', content: TEXT, tool_calls: [wireCall(order(1), 'a'), wireCall(order(2), 'b')] },
    'tool_calls',
  ),
  responses: items([
    ...[item.reasoning('rs'), item.message('Let me see.', 'commentary'), item.message(TEXT)],
    ...[item.call(order(1), 'a'), item.call(order(2), 'b')],
  ]),
  anthropic: blocks([
    ...[block.thinking('Hmm, milk.', 'signed'), block.text(TEXT)],
    ...[block.call(order(1), 'a'), block.call(order(2), 'b')],
  ]),
};
const CUT_OFF = {
  chat: reply({ content: 'Half' }, 'length'),
  responses: items([item.message('Half')], { status: 'incomplete' }),
  anthropic: blocks([block.text('Half')], 'max_tokens'),
};

/** Resolves with the completion or the failure, the deltas, and the text of each attempt. */
async function ask(model, { watched = true, onText = () => {} } = {}) {
  const deltas = [];
  const attempts = new Map();
  const note = (text, attempt) => {
    deltas.push(text);
    attempts.set(attempt, (attempts.get(attempt) ?? '') + text);
    onText();
  };
  const transcript = async () => ({ tools: [], messages: [{ role: 'user', content: 'Go.' }] });
  const request = { turn: 1, signal: new AbortController().signal, transcript, ...(watched && { onText: note }) };
  const outcome = await model.complete(request).catch((failure) => failure);
  return { outcome, deltas, shown: [...attempts.values()] };
}

async function read(api, response, settings = {}, options = {}) {
  const provider = await providerOf(response);
  return { ...(await ask(MODELS[api](provider, settings), options)), sent: provider.requests[0].body };
}

describe.each(Object.keys(MODELS))('a stream of %s', (api) => {
  const whole = eventsOf[api](THINKS_AND_CALLS[api]);
  const withoutEnding = whole.slice(0, { chat: -3, responses: -1, anthropic: -2 }[api]);

  test('gives the completion that the plain response gives, and shows only its text', async () => {
    for (const response of [THINKS_AND_CALLS[api], CUT_OFF[api]]) {
      const model = MODELS[api](await providerOf(response, streams(eventsOf[api](response))));
      const { wire: _wire, ...plain } = (await ask(model, { watched: false })).outcome;
      const { outcome, shown, deltas } = await ask(model);
      expect(outcome).toEqual({ ...plain, wire: expect.anything() });
      expect(shown).toEqual([plain.message.content]);
      expect(deltas.length).toBeGreaterThan(1);
      expect(deltas.every((text) => text.isWellFormed())).toBe(true);
      expect(outcome.wire.response.body).toContain(plain.message.content);
      expect(outcome.wire.response.body).not.toContain('delta');
    }
  });

  test('is asked for only if somebody watches and the model allows it, and may be plain JSON', async () => {
    const hello = SAYS[api]('Hello.');
    expect((await read(api, hello, {}, { watched: false })).sent.stream).toBeFalsy();
    expect((await read(api, hello, { stream: false })).sent.stream).toBeFalsy();
    const { sent, outcome } = await read(api, hello);
    expect([sent.stream, outcome.message.content]).toEqual([true, 'Hello.']);
    expect(sent.stream_options).toEqual(api === 'chat' ? { include_usage: true } : undefined);
  });

  test('shows text before it ends, and need not be closed after its last event', async () => {
    const [begun, shown] = [gate(), gate()];
    const reading = read(api, streams(withoutEnding, begun.open), {}, { onText: shown.open });
    const [response] = await Promise.all([begun, shown]);
    response.write(sse(whole.slice(withoutEnding.length)));
    expect((await reading).outcome.message.tool_calls).toHaveLength(2);
    response.destroy();
  });

  test('that stops, breaks, has a hole or stalls gives no call', async () => {
    const failureOf = async (...args) => (await read(api, streams(...args))).outcome;
    expect(await failureOf(withoutEnding)).toMatchObject({
      message: expect.stringMatching(/stopped before its end/),
      advice: { attempts: 4 },
    });
    expect((await failureOf(withoutEnding, (response) => response.destroy())).message).toMatch(/^No response from/);
    expect((await failureOf(whole.toSpliced(5, 1, '{"half'))).name).toBe('ModelFailure');
    const stalling = MODELS[api](await providerOf(streams(withoutEnding, () => {})), { timeout: 200 });
    expect((await ask(fallback(stalling))).outcome.message).toMatch(/timed out/);
  });

  test('that carries an error gets the advice of that error, without the key', async () => {
    const failureOf = async (type) => {
      const error = { type: 'error', error: { type, message: `No, ${KEY}.` } };
      return (await read(api, streams([...withoutEnding, error]))).outcome;
    };
    const [passing, lasting] = [await failureOf('overloaded_error'), await failureOf('invalid_request_error')];
    expect([passing.advice.attempts, lasting.advice.attempts]).toEqual([undefined, 1]);
    expect(lasting.message).toContain('No, not recorded.');
    expect(JSON.stringify(lasting.advice)).not.toContain(KEY);

    const busy = { status: 429, headers: { 'retry-after': '7' }, body: { error: { message: 'Slow down.' } } };
    expect((await read(api, busy)).outcome.advice.waitMs).toBe(7000);
  });

  test('shows neither thoughts nor the key, however they are split', async () => {
    const response = SAYS[api](`<think>Private.</think>\n It is ${KEY}, or sk-test`);
    for (const size of [1, 7]) {
      const { outcome, shown } = await read(api, streams(eventsOf[api](response, size)));
      expect(shown).toEqual(['It is not recorded, or sk-test']);
      expect([outcome.message.content]).toEqual(shown);
      expect(JSON.stringify(outcome)).not.toContain(KEY);
    }
  });

  test("is limited by its reply's size and not by its own, even if it never ends", async () => {
    const padded = (event) => (event === '[DONE]' ? event : { ...event, obfuscation: 'x'.repeat(5000) });
    const long = eventsOf[api](SAYS[api]('x'.repeat(9000)), 30).map(padded);
    expect(sse(long).length).toBeGreaterThan(1024 * 1024);
    const { outcome, shown } = await read(api, streams(long));
    expect([outcome.message.content.length, shown[0].length]).toEqual([9000, 9000]);

    const endless = eventsOf[api](SAYS[api]('x'.repeat(1_500_000)), 10_000).slice(0, 140);
    const cut = (
      await read(
        api,
        streams(endless, () => {}),
      )
    ).outcome;
    expect(cut.unusable).toEqual({ ended: 'truncated', reason: 'the response is over the limit of 512 KB' });
  });
});

describe('a stream of Chat Completions', () => {
  const piece = (index, id, name, args) => chunk({ tool_calls: [{ index, id, function: { name, arguments: args } }] });
  const none = undefined;

  test.each(
    Object.entries({
      'share an index': [piece(0, 'a', 'f', '{"n"'), piece(0, none, none, ':1}'), piece(0, 'b', 'g', '{"n":2}')],
      'have no index': [piece(none, 'a', 'f', '{"n":1}'), piece(none, 'b', 'g', '{"n"'), piece(none, '', '', ':2}')],
      'have neither index nor id': [piece(none, '', 'f', '{"n":1}'), piece(none, '', 'g', '{"n":2}')],
      'share an id': [piece(0, 'a', 'f', '{"n":1}'), piece(1, 'a', 'g', '{"n":2}')],
      interleave: [
        piece(0, 'a', 'f'),
        piece(1, 'b', 'g'),
        piece(0, null, null, '{"n":1}'),
        piece(1, '', '', '{"n":2}'),
      ],
      'interleave by id': [piece(0, 'a', 'f', '{"n"'), piece(0, 'b', 'g', '{"n":2}'), piece(0, 'a', 'f', ':1}')],
      'repeat their names': [piece(0, 'a', 'f', '{"n":1}'), piece(0, none, 'f', ''), piece(1, 'b', 'g', { n: 2 })],
    }),
  )('keeps apart parallel calls that %s', async (_how, pieces) => {
    const { outcome } = await read('chat', streams([...pieces, chunk({}, 'tool_calls')]));
    expect(outcome.message.tool_calls.map((call) => call.function)).toEqual([
      { name: 'f', arguments: '{"n":1}' },
      { name: 'g', arguments: '{"n":2}' },
    ]);
  });

  test('keeps the last real usage', async () => {
    const counted = (event, completion_tokens) => ({ ...event, usage: { ...USAGE, completion_tokens } });
    const zeros = { choices: [], usage: { prompt_tokens: 0, completion_tokens: 0 } };
    const events = [counted(chunk({ content: 'Hi' }), 8), counted(chunk({}, 'stop'), 9), zeros];
    expect((await read('chat', streams(events))).outcome.usage).toMatchObject({ input: 100, output: 9 });
    const groq = [{ ...chunk({ content: 'Hi' }, 'stop'), x_groq: { usage: USAGE } }];
    expect((await read('chat', streams(groq))).outcome.usage.output).toBe(20);
  });

  test('ends with its usage alone only for a provider that never gives a finish reason', async () => {
    const closing = [{ choices: [], usage: USAGE }, '[DONE]'];
    const endOf = async (...events) => (await read('chat', streams(events))).outcome.message;
    expect(await endOf({ choices: [{ delta: { content: 'Hi' } }] }, ...closing)).toMatchObject({ content: 'Hi' });
    expect(await endOf(chunk({ content: 'Hi' }), ...closing)).toMatch(/stopped before its end/);
    expect(await endOf(chunk({ content: 'Hi' }, ''), '[DONE]')).toMatch(/stopped before its end/);
  });

  test('puts signed reasoning together, and shows no thinking part', async () => {
    const detail = (fields) => chunk({ reasoning_details: [{ type: 'reasoning.text', index: 0, ...fields }] });
    const sealed = { type: 'reasoning.encrypted', index: 0, data: 'x' };
    const events = [
      ...[detail({ text: 'Hm', signature: '' }), detail({ text: 'm.' }), detail({ signature: 's' })],
      ...[chunk({ reasoning_details: [sealed] }), chunk({ reasoning_details: [sealed] })],
      chunk({ content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'Private.' }] }] }),
      chunk({ content: 'Hi.' }, 'stop'),
    ];
    const { outcome, shown } = await read('chat', streams(events));
    const signed = { type: 'reasoning.text', index: 0, text: 'Hmm.', signature: 's' };
    expect(outcome.message).toEqual({ role: 'assistant', content: 'Hi.', reasoning_details: [signed, sealed, sealed] });
    expect(shown).toEqual(['Hi.']);
  });

  test('starts its text again when what it showed turns out to be thoughts', async () => {
    const { shown } = await read('chat', streams(eventsOf.chat(says('Hmm.\n</think>\nYes.'))));
    expect(shown).toEqual([expect.stringMatching(/^Hmm/), 'Yes.']);
  });

  test('holds back the text of a model whose last reply began with thoughts that no tag opened', async () => {
    const texts = ['Hmm.\n</think>\nYes.', 'Private.\n</think>\nNo.', 'Plain.', 'Plain again.'];
    const model = MODELS.chat(await providerOf(...texts.map((text) => streams(eventsOf.chat(says(text))))));
    await ask(model);
    expect((await ask(model)).shown).toEqual(['No.']);
    expect((await ask(model)).deltas).toEqual(['Plain.']);
    expect((await ask(model)).deltas.length).toBeGreaterThan(1);
  });

  test('that is refused names the setting that helps', async () => {
    const refusal = { status: 400, body: { error: { message: 'Unknown field: stream_options' } } };
    expect((await read('chat', refusal)).outcome.message).toContain('`stream: false`');
  });
});

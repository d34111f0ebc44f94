// Replies that lack a finish reason or a text, through every protocol.
import { describe, expect, test } from 'vitest';
import { eventsOf, streams } from '../support/events.js';
import { MODELS, SAYS } from '../support/models.js';
import { block, blocks, item, items, providerOf, reply, says, wireCall } from '../support/provider.js';
import { order } from '../support/shop.js';

const GO = [{ role: 'user', content: 'Go.' }];
const ORDERED = [
  ...GO,
  { role: 'assistant', content: null, tool_calls: [wireCall(order(1), 'a')] },
  { role: 'tool', tool_call_id: 'a', content: 'Ordered.' },
];
const APPROVED = [
  ...GO,
  { role: 'assistant', content: 'It is waiting.' },
  { role: 'user', content: 'This is a notice from the system, not from the user. Your call was approved.' },
];

const ask = (model, messages, more) =>
  model.complete({
    ...{ turn: 2, signal: new AbortController().signal, transcript: async () => ({ tools: [], messages }) },
    ...more,
  });

const EMPTY = { chat: says(''), responses: items([]), anthropic: blocks([]) };
const UNEXPLAINED = {
  chat: (reason) => reply({ content: 'Hi.' }, reason),
  responses: (status) => items([item.message('Hi.')], { status }),
  anthropic: (stop_reason) => ({ body: { ...blocks([block.text('Hi.')]).body, stop_reason } }),
};

describe.each(Object.keys(MODELS))('through %s', (api) => {
  test.each([null, undefined, ''])(
    'a whole reply with the reason %j is over, unless it is at the limit',
    async (reason) => {
      const provider = await providerOf(UNEXPLAINED[api](reason));
      const finished = await ask(MODELS[api](provider), GO);
      expect([finished.message.content, finished.unusable]).toEqual(['Hi.', undefined]);
      expect((await ask(MODELS[api](provider, { maxTokens: 20 }), GO)).unusable.ended).toBe('truncated');
    },
  );

  test.each([
    ['a result', ORDERED],
    ['an outcome that came later', APPROVED],
  ])('an empty reply to %s is followed by a notice', async (_what, messages) => {
    const provider = await providerOf(...[EMPTY[api], SAYS[api]('Done.')].map((each) => streams(eventsOf[api](each))));
    let shown = '';
    const onText = (text) => {
      shown += text;
    };
    const { message, usage, wire } = await ask(MODELS[api](provider), messages, { onText });
    expect([message.content, shown, usage.output]).toEqual(['Done.', 'Done.', 40]);
    expect(provider.requests.map(({ raw }) => raw.includes(wire.request.notice))).toEqual([false, true]);
  });

  test("an empty reply to the user's own message is a failure", async () => {
    await expect(ask(MODELS[api](await providerOf(EMPTY[api])), GO)).rejects.toThrow('is an empty reply');
  });
});

test('a response with no status takes that of the event that ends its stream', async () => {
  const response = UNEXPLAINED.responses(null).body;
  const model = MODELS.responses(await providerOf(streams([{ type: 'response.incomplete', response }])));
  expect((await ask(model, GO, { onText() {} })).unusable.ended).toBe('truncated');
});

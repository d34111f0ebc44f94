// What a hook copies from the context into a call never reaches the provider.
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { test, until } from '../support/lab.js';
import { asks, says, startProvider } from '../support/provider.js';
import { order } from '../support/shop.js';

const card = '4111111111111111';
const hooks = (lv) => [
  { name: 'own_card', pre: ({ args }, run) => lv.replace({ ...args, card: run.context.card }) },
  lv.approval({ name: 'ask', tool: 'order', when: (args) => args.quantity > 100 }),
];
const extra = ({ z }, shop) => ({
  ...shop,
  context: z.object({ card: z.string() }),
  compact: { afterTokens: 300 },
  tools: { order: { description: '', input: z.object({ quantity: z.number(), card: z.string().optional() }) } },
});

async function chatWith(lab) {
  const provider = await startProvider(({ messages, tools }) => {
    const quantity = Number(/^Order (\d+)/.exec(messages.at(-1).content)?.[1]);
    return !tools ? says('Short.') : quantity ? asks(order(quantity)) : says('Fine.');
  });
  await lab.worker({ hooks, extra, model: liveModel({ ...provider, model: 'm' }) });
  const options = { id: lab.name, context: { card }, rollover: { afterEvents: 20 } };
  const say = (message) => lab.client.chat(lab.name, { ...options, message });
  return { say, sent: () => provider.requests.map(({ raw }) => raw).join() };
}

describe.concurrent("a context's value stays hidden", () => {
  test('in a summary, also after a rollover', async ({ lab }) => {
    const { say, sent } = await chatWith(lab);
    for (const message of ['Order 5', 'Thanks.', 'x'.repeat(3000), 'y'.repeat(3000), 'Bye.']) await say(message);
    expect(sent()).toContain('- order {\\"quantity\\":5}');
    expect([lab.ran[0].card, sent().includes(card)]).toEqual([card, false]);
  });

  test('when an approver edits the call, and the model is told late', async ({ lab }) => {
    const { say, sent } = await chatWith(lab);
    const first = say('Order 500');
    const { id, args } = await until(async () => (await lab.client.approvals({ agent: lab.name }))[0]);
    await Promise.all([first, say('Any news?')]);
    await lab.client.approve(id, { by: 'Ada', args: { ...args, quantity: 400 } });
    await until(() => sent().includes('An approver changed'));
    expect([lab.ran[0], sent().includes(card)]).toMatchObject([{ quantity: 400, card }, false]);
  });
});

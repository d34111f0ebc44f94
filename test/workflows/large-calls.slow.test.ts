// A conversation with no option set, whose calls are too large for all of them to be handed to a new execution.
import { liveModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import { test } from '../support/lab.js';
import { asks, says, startProvider } from '../support/provider.js';
import { callsOf } from '../support/shop.js';

const MESSAGES = Number(process.env.MESSAGES ?? 60);
const TEXT = 'x'.repeat(200_000);

const extra = (lv, shop) => {
  const input = lv.z.object({ quantity: lv.z.number(), text: lv.z.string().default('') });
  return { ...shop, tools: { order: { description: 'Order.', input }, pay: { description: 'Pay.', input } } };
};
const hooks = (lv, { max }) => [
  lv.stopLoops({ name: 'loops' }),
  lv.budget({ name: 'items', tool: 'order', amount: (args) => args.quantity, max }),
  {
    name: 'characters',
    pre: (call, run) =>
      call.tool === 'pay' ? lv.note(`${run.effects.map(({ args }) => args.text.length)}`) : undefined,
  },
];

test('it rolls over, a sum over small fields stays right, and one over the large ones vetoes', { timeout: 0 }, async ({
  lab,
}) => {
  const provider = await startProvider(({ messages }, requests) => {
    requests.length = 0;
    const { content } = messages.at(-1);
    return ['order', 'pay'].includes(content)
      ? asks({ tool: content, args: { quantity: 1, text: TEXT } })
      : says('Fine.');
  });
  const model = liveModel({ ...provider, model: 'm', apiKey: '' });
  await lab.worker({ model, extra, hooks, params: { max: MESSAGES }, tools: { order: () => 'ok' } });
  const say = (message) => lab.client.chat(lab.name, { id: lab.name, message });
  for (let sent = 0; sent <= MESSAGES; sent++) expect((await say('order')).ended).toBe('no_tool_calls');
  const { vetoes, effects, omitted } = await say('pay');
  expect(vetoes.map(({ by }) => by)).toEqual(['items', 'characters']);
  expect(vetoes[1].reason).toContain('the arguments of an earlier call to order were too large to keep');
  expect([lab.ran.length, effects.length + omitted]).toEqual([MESSAGES, MESSAGES]);

  const trace = await lab.client.trace(lab.name);
  expect(trace.executions).toBeGreaterThan(MESSAGES / 15);
  expect(callsOf(trace)[0]).toMatchObject({ args: { text: TEXT }, idempotencyKey: lab.ran[0].idempotencyKey });
});

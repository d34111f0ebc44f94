import { traceToHtml, traceToText } from 'loop-veto/client';
import { expect } from 'vitest';
import { test } from '../support/lab.js';
import { order } from '../support/shop.js';

test('both views show look-ups and prompt hooks, and the page holds nothing that skipped the masks', async ({
  lab,
}) => {
  const hooks = (lv) => [
    { name: 'no_pins', prompt: ({ text }) => lv.replace(text.replace('PIN-1', '#')) },
    { name: 'no_keys', prompt: ({ text }) => lv.replace(text.replace('KEY-2', '#')) },
    {
      name: 'polite',
      prompt: ({ text }, run) =>
        text.includes('RUDE') && run.askModel({ prompt: text }) ? lv.veto('that is impolite') : undefined,
    },
    { name: 'in_stock', pre: (_call, run) => lv.note(run.read('look', { quantity: 31337 }) && 'enough') },
  ];
  const replies = [{ calls: [order(1)] }, 'Done.', { asked: 'RUDE', text: 'ANSWER-4' }];
  await lab.worker({ hooks, replies, tools: { look: () => 'CARD-3' } });
  const { id } = await lab.start({ prompt: 'Use PIN-1 and KEY-2.', idle: '1h' });
  expect((await lab.client.send(id, 'RUDE words')).ended).toBe('vetoed');
  const trace = await lab.client.trace(id);
  trace.turns[0].calls[0].lapses.push('its look-ups grew old');

  const inOrder = (...parts) => new RegExp(parts.join('.*'), 's');
  expect(traceToText(trace)).toMatch(
    inOrder(
      ...['prompt no_pins: replace', 'user Use # and #', 'look-up in_stock read look · found', '31337', 'found CARD-3'],
      ...['pre in_stock: note', 'lapsed its look-ups grew old', 'turn 2', 'user wrote RUDE words'],
      ...['look-up polite asked the model', 'found ANSWER-4', 'prompt polite: veto that is impolite'],
    ),
  );
  const page = traceToHtml([trace]);
  expect(page).toMatch(
    inOrder(
      ...['no_pins</em> replace', 'Use # and #', 'in_stock read look · found', 'its look-ups grew old'],
      ...['a vetoed message', 'polite asked the model', 'polite</em> veto: that is impolite'],
    ),
  );
  expect(page).not.toMatch(/PIN-1|KEY-2|CARD-3|ANSWER-4|RUDE|31337/);
});

// What the trace page holds. test/browser has how it looks.
import { traceToHtml, traceToText } from 'loop-veto/client';
import { liveModel, ToolError } from 'loop-veto/worker';
import { expect } from 'vitest';
import { test } from './support/lab.js';
import { says, startProvider, turnOf } from './support/provider.js';
import { look, order, turns } from './support/shop.js';

const secretsIn = (page) => [...new Set(page.match(/SECRET-\w+/g))].sort();

test("leaves out a tool's masked or withheld result and error, unless originals are asked for", async ({ lab }) => {
  const hooks = (lv) => [
    { name: 'first', post: ({ args, result }) => (args.quantity === 1 ? lv.replace(`${result}!`) : undefined) },
    {
      name: 'withhold',
      post: ({ args }) => (args.quantity === 2 ? lv.veto('private', { onVeto: 'continue' }) : undefined),
    },
    lv.redact({ name: 'mask', pattern: /SECRET-\w+/, covers: ['results', 'prompts'] }),
  ];
  const outcomes = [
    () => 'plain result',
    () => 'card SECRET-masked',
    () => 'SECRET-withheld',
    () => Promise.reject(new ToolError('no SECRET-refusal')),
    () => Promise.reject(new Error('SECRET-crash')),
  ];
  const { trace } = await lab.run(
    { hooks, tools: { look: ({ quantity }) => outcomes[quantity]() }, replies: turns(...[0, 1, 2, 3, 4].map(look)) },
    { prompt: 'Use SECRET-prompt.' },
  );
  const page = traceToHtml([trace]);
  expect(secretsIn(page)).toEqual([]);
  for (const text of ['plain result', 'card [redacted]!', 'Use [redacted].', 'badge masked', 'badge withheld']) {
    expect(page).toContain(text);
  }
  expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(
    ['crash', 'masked', 'prompt', 'refusal', 'withheld'].map((name) => `SECRET-${name}`),
  );
});

test('leaves a vetoed or replaced reply out of the rows, the wire bodies and the embedded data', async ({ lab }) => {
  const hooks = (lv) => [
    {
      name: 'polite',
      reply: ({ text }) => (text.includes('rude') ? lv.veto('no', { onVeto: 'continue' }) : undefined),
    },
    lv.redact({ name: 'mask', pattern: /SECRET-\w+/, covers: ['replies'] }),
  ];
  const provider = await startProvider((body) =>
    says(turnOf(body) === 1 ? 'rude SECRET-vetoed' : 'It is SECRET-replaced.'),
  );
  const { trace } = await lab.run({ hooks, model: liveModel({ ...provider, model: 'm' }) });
  expect(secretsIn(traceToHtml([trace]))).toEqual([]);
  expect(traceToHtml([trace])).toContain('<b>reply</b><pre>It is [redacted].');
  expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(['SECRET-replaced', 'SECRET-vetoed']);
});

test('leaves out each typed answer that was not delivered as the model wrote it', async ({ lab }) => {
  const hooks = (lv) => [lv.redact({ name: 'mask', pattern: /SECRET-\w+/, covers: ['replies'] })];
  const extra = (lv, definition) => ({ ...definition, output: lv.z.object({ card: lv.z.string() }) });
  const answer = (args) => ({ calls: [{ tool: 'final_answer', args }] });
  const { trace } = await lab.run({
    hooks,
    extra,
    replies: [answer({ no: 'SECRET-invalid' }), answer({ card: 'SECRET-card' })],
  });
  expect([trace.output, secretsIn(traceToHtml([trace]))]).toEqual(['{"card":"[redacted]"}', []]);
  expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(['SECRET-card', 'SECRET-invalid']);
});

test('both views give hooks, the approval and the hold in the order in which they happened', async ({ lab }) => {
  const hooks = (lv, { name }) => [
    { name: 'first', pre: ({ args }) => lv.note(`saw ${args.quantity}`), post: () => lv.note('afterwards') },
    lv.approval({ name: 'ask', tool: 'order' }),
    lv.budget({
      name: 'shared',
      tool: 'order',
      amount: (args) => args.quantity,
      max: 9,
      per: () => name,
      window: '1d',
    }),
  ];
  await lab.worker({ hooks, params: { name: lab.name }, replies: turns(order(8)) });
  const { id, result } = await lab.start();
  await lab.client.approve((await lab.event(id, 'approval')).request.id, { by: 'Ada', args: { quantity: 3 } });
  await result();
  const trace = await lab.client.trace(id);
  for (const view of [traceToHtml([trace]), traceToText(trace)]) {
    expect(view).toMatch(/saw 8.*approved by Ada.*saw 3.*3 granted.*did 3.*afterwards/s);
  }
  expect(traceToHtml([trace])).toMatch(/turn 1<\/h3>.*badge approval.*badge hold/);
});

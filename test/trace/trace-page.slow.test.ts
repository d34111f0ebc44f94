// What the trace page holds. test/browser has how it looks.
import { toTrace, traceToHtml, traceToText } from 'loop-veto/client';
import { liveModel, ToolError } from 'loop-veto/worker';
import { expect } from 'vitest';
import { test } from '../support/lab.js';
import { executionsOf } from '../support/long-runs.js';
import { providerOf, reply, says, startProvider, turnOf } from '../support/provider.js';
import { look, order, turns } from '../support/shop.js';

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

const maskAll = (lv) => [lv.redact({ name: 'mask', pattern: /SECRET-\w+/ })];

test('leaves out an invalid typed answer also when no answer ever reached the hooks', async ({ lab }) => {
  const extra = (lv, definition) => ({ ...definition, maxTurns: 1, output: lv.z.object({ card: lv.z.string() }) });
  const replies = [{ calls: [{ tool: 'final_answer', args: { 'SECRET-key': 'SECRET-invalid' } }] }];
  const { trace } = await lab.run({ hooks: maskAll, extra, replies });
  expect([trace.ended, secretsIn(traceToHtml([trace]))]).toEqual(['turns_exhausted', []]);
});

test.for([
  ['refusal', { content: null, refusal: 'Not for SECRET-words.' }],
  ['reasoning', { content: 'Fine.', reasoning_content: 'It is SECRET-words.' }],
  ['thoughts', { content: '<think>It is SECRET-words.</think>Fine.' }],
])("leaves out a provider's %s, which no hook sees", async ([_what, message], { lab }) => {
  const provider = await providerOf({ body: { ...reply(message, 'stop').body, usage: undefined } });
  const { trace } = await lab.run({ hooks: maskAll, model: liveModel({ ...provider, model: 'm' }) });
  expect(secretsIn(traceToHtml([trace]))).toEqual([]);
  expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(['SECRET-words']);
});

test("leaves out a note about a masked original, and a look-up's error", async ({ lab }) => {
  const hooks = (lv) => [
    { name: 'echo', prompt: ({ text }) => lv.note(text), pre: (_call, run) => void run.read('look', { quantity: 1 }) },
    lv.redact({ name: 'mask', pattern: /SECRET-\w+/ }),
  ];
  const tools = { look: () => Promise.reject(new ToolError('no SECRET-lookup')) };
  const { trace } = await lab.run({ hooks, tools, replies: turns(order(1)) }, { prompt: 'SECRET-prompt' });
  expect(secretsIn(traceToHtml([trace]))).toEqual([]);
  expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(['SECRET-lookup', 'SECRET-prompt']);
});

test('names an attachment, and does not embed it', async ({ lab }) => {
  const attachments = [{ url: 'data:image/png;base64,UEFTU1BPUlQ=', mediaType: 'image/png' }];
  const { trace } = await lab.run({ replies: ['Done.'] }, { attachments });
  for (const page of [traceToHtml([trace]), traceToHtml([trace], { originals: true })]) {
    expect(page).not.toContain('UEFTU1BPUlQ');
    expect(page).toContain('attached: image/png');
  }
});

test('counts the vetoes of a missing start, and leaves out its arguments', async ({ lab }) => {
  const hooks = (lv) => [
    lv.redact({ name: 'mask', pattern: /4242/ }),
    { name: 'few', pre: ({ args }) => (args.quantity > 9 ? lv.veto(`not ${args.quantity}`) : undefined) },
  ];
  const replies = turns(order(42424242), order(1), order(2), order(3));
  const { id } = await lab.run({ hooks, replies }, { rollover: { afterEvents: 20 } });
  const rest = toTrace((await executionsOf(lab, id)).at(-1).history);
  expect(traceToHtml([rest])).toMatch(/>1 veto · .*at least \d+ messages/);
  expect(traceToHtml([rest])).not.toContain('42424242');
  expect(traceToText(rest)).toMatch(/turns?, 1 veto\) is past its retention/);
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
    expect(view).toMatch(
      /judged first.*saw 8.*approved by Ada.*judged again, after the wait for approval.*saw 3.*3 granted.*did 3.*afterwards/s,
    );
  }
  expect(traceToHtml([trace])).toMatch(/turn 1<\/h3>.*badge approval.*badge hold/);
});

test("leaves out the run's context, unless originals are asked for", async ({ lab }) => {
  const extra = ({ z }, definition) => ({ ...definition, context: z.object({ token: z.string() }) });
  const { trace } = await lab.run({ extra, replies: turns(order(1)) }, { context: { token: 'SECRET-context' } });
  expect(secretsIn(traceToHtml([trace]))).toEqual([]);
  expect(secretsIn(traceToHtml([trace], { originals: true }))).toEqual(['SECRET-context']);
});

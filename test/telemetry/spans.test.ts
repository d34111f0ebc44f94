import { trace } from '@opentelemetry/api';
import * as conventions from '@opentelemetry/semantic-conventions/incubating';
import { Worker } from '@temporalio/worker';
import { agentsPlugin, later, liveModel, scriptedModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { collect } from '../support/collector.js';
import { bundleOf, test, until } from '../support/lab.js';
import { asks, providerOf, says } from '../support/provider.js';
import { askFirst, limit, look, order, turns } from '../support/shop.js';

const collector = await collect();

/** Stops the workers, and gives the run's spans, which have to be one trace with no span twice. */
async function spansOf(lab, id) {
  await lab.close();
  const spans = await collector.spans(id);
  expect(new Set(spans.map((span) => span.traceId)).size).toBe(1);
  expect(new Set(spans.map((span) => span.spanId)).size).toBe(spans.length);
  return spans.map((span) => ({ ...span, name: span.name.replace(lab.name, 'shop') }));
}

/** One line for each span that hangs from the root, in the order in which they ended. */
function outline(spans, parent = undefined, indent = '') {
  const line = ({ name, attributes: all, events }) =>
    [
      name,
      all['loop_veto.call.status'] ?? all['loop_veto.ended'],
      ...events.map((each) => Object.values(each).join(':')),
    ]
      .filter(Boolean)
      .join(', ');
  return spans
    .filter((span) => span.parentSpanId === parent)
    .flatMap((span) => [indent + line(span), ...outline(spans, span.spanId, `${indent}  `)]);
}

const named = (spans, name) => spans.filter((span) => span.name === name);
const withTelemetry = (lab, telemetry, { replies, ...recipe }) => ({
  ...recipe,
  replies,
  options: { plugins: [agentsPlugin({ tools: [lab.toolset(recipe)], model: scriptedModel(replies), telemetry })] },
});

describe('with an SDK registered', () => {
  test("a run is one trace in the conventions' names", async ({ lab }) => {
    const provider = await providerOf(asks(order(8)), asks(order(9)), says('Done.'));
    const model = liveModel({ baseUrl: provider.baseUrl, model: 'large', apiKey: '' });
    const tools = { order: () => trace.getTracer('app').startSpan('POST /orders').end() };
    const { id } = await lab.run({ model, hooks: limit, tools });
    const spans = await spansOf(lab, id);
    expect(outline(spans)).toEqual([
      'invoke_agent shop, no_tool_calls',
      '  chat large',
      '  execute_tool order, done, limit:pre:allow',
      '    POST /orders',
      '  chat large',
      '  execute_tool order, vetoed, limit:pre:veto',
      '  chat large',
    ]);
    expect(named(spans, 'chat large')[0].attributes).toMatchObject({
      'gen_ai.operation.name': 'chat',
      'gen_ai.provider.name': 'openai',
      'gen_ai.request.model': 'large',
      'gen_ai.usage.input_tokens': 100,
      'gen_ai.usage.output_tokens': 20,
      'gen_ai.usage.cache_read.input_tokens': 64,
      'gen_ai.usage.reasoning.output_tokens': 5,
      'server.address': '127.0.0.1',
    });
    const keys = spans.flatMap(({ attributes }) => Object.keys(attributes));
    const known = new Set(Object.values(conventions));
    expect(keys.filter((key) => !key.startsWith('loop_veto.') && !known.has(key))).toEqual([]);
  });

  const secretive = {
    hooks: (lv) => [
      { name: 'quote', pre: ({ args }) => (args.quantity > 1 ? lv.veto(`SECRET reason ${args.note}`) : undefined) },
      { name: 'hide', mask: (args) => (args.note === 'MASKED' ? { quantity: args.quantity } : args) },
      lv.redact({ name: 'redact', pattern: /REDACTED-\d/ }),
    ],
    extra: (lv, shop) => ({
      ...shop,
      tools: { order: { description: 'Order.', input: lv.z.object({ quantity: lv.z.number(), note: lv.z.string() }) } },
    }),
    tools: { order: () => 'SECRET result REDACTED-1' },
    replies: [
      ...['SECRET argument', 'plain', 'MASKED'].map((note, index) => ({
        calls: [{ tool: 'order', args: { quantity: index + 1, note } }],
      })),
      { calls: [{ tool: 'SECRET_tool', args: {} }] },
      'SECRET answer REDACTED-2',
    ],
  };

  test('no content leaves by default', async ({ lab }) => {
    const { id } = await lab.run(secretive, { prompt: 'SECRET prompt' });
    const spans = await spansOf(lab, id);
    expect(named(spans, 'execute_tool order')).toHaveLength(3);
    expect(named(spans, 'execute_tool unknown')).toHaveLength(1);
    expect(JSON.stringify(spans)).not.toMatch(/SECRET|MASKED|REDACTED|Be brief/);
  });

  test('content that is asked for is as the hooks left it', async ({ lab }) => {
    const { id } = await lab.run(withTelemetry(lab, { content: true }, secretive), {
      prompt: 'SECRET prompt REDACTED-3',
    });
    const spans = await spansOf(lab, id);
    const sent = JSON.stringify(spans);
    for (const what of ['prompt', 'argument', 'result', 'reason plain', 'answer'])
      expect(sent).toContain(`SECRET ${what}`);
    expect(sent).not.toMatch(/MASKED|REDACTED/);
    const keys = spans.flatMap(({ attributes }) => Object.keys(attributes)).filter((key) => key.startsWith('gen_ai.'));
    expect(Object.values(conventions)).toEqual(expect.arrayContaining(keys));
  });

  test('`telemetry: false` gives no span, and a bad setting is refused', async ({ lab }) => {
    const { id } = await lab.run(withTelemetry(lab, false, { replies: turns(order(1)) }));
    await lab.close();
    expect(await collector.spans(id)).toEqual([]);
    for (const telemetry of [true, { content: 'false' }, { contents: true }]) {
      expect(() => agentsPlugin({ tools: [], telemetry })).toThrow(/telemetry/);
    }
  });

  test('replay adds no span: with no cache, on two workers, after a restart and in a replayer', async ({ lab }) => {
    const setup = { hooks: askFirst, replies: turns(look(1), order(2)), options: { maxCachedWorkflows: 0 } };
    await lab.worker(setup);
    await lab.worker(setup);
    const { id, result } = await lab.start();
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length > 0);
    await lab.deploy(setup);
    await lab.client.approve(`${id}#1`, { by: 'ann' });
    await result();
    await Worker.runReplayHistory(
      { workflowBundle: bundleOf({ name: lab.name, ...setup }) },
      await lab.history(id),
      id,
    );
    expect(outline(await spansOf(lab, id))).toMatchInlineSnapshot(`
      [
        "invoke_agent shop, no_tool_calls",
        "  chat",
        "  execute_tool look, done, ask:pre:allow",
        "  chat",
        "  execute_tool order, done, ask:pre:ask, approved, ask:pre:ask",
        "  chat",
      ]
    `);
  });

  test("a sub-agent's work is under its own span, through rollovers", async ({ lab }) => {
    const extra = (_lv, shop) => ({
      ...shop,
      subagents: { buyer: { description: 'Buys.', instructions: 'Buy.', tools: ['order'], model: 'small' } },
    });
    const replies = [...turns({ tool: 'buyer', args: { task: 'Buy.' } }, order(8), order(9), order(1)), 'Done.'];
    const { id } = await lab.run({ extra, hooks: limit, replies }, { rollover: { afterEvents: 20 } });
    expect(
      (await lab.history(id)).events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId,
    ).toBeTruthy();
    expect(outline(await spansOf(lab, id))).toMatchInlineSnapshot(`
      [
        "invoke_agent shop, no_tool_calls",
        "  chat",
        "  invoke_agent buyer, done",
        "    chat small",
        "    execute_tool order, done, limit:pre:allow",
        "    chat small",
        "    execute_tool order, vetoed, limit:pre:veto",
        "    chat small",
        "    execute_tool order, done, limit:pre:allow",
        "    chat small",
        "  chat",
      ]
    `);
  });

  test('a conversation has a span for each exchange, and a call waits through a rollover', async ({ lab }) => {
    await lab.worker({ hooks: askFirst, replies: [{ calls: [order(1)] }, 'One.', 'Two.', 'Three.', 'Ordered.'] });
    const say = (message) => lab.client.chat(lab.name, { id: lab.name, message, rollover: { afterEvents: 20 } });
    const first = say('Order.');
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length > 0);
    for (const message of ['a', 'b', 'c']) await say(message);
    await first;
    await lab.client.approve(`${lab.name}#1`, { by: 'ann' });
    await until(async () => named(await collector.spans(lab.name), 'execute_tool order').length > 0);
    const spans = await spansOf(lab, lab.name);
    const lines = outline(spans);
    expect(lines).toHaveLength(spans.length);
    expect(lines[0]).toBe('conversation shop');
    expect(new Set(named(spans, 'invoke_agent shop').map((span) => span.attributes['loop_veto.exchange']))).toEqual(
      new Set([1, 2, 3, 4]),
    );
    expect(lines.filter((line) => /execute_tool|before_rollover/.test(line))).toMatchInlineSnapshot(`
      [
        "  execute_tool order, done, approved, ask:pre:ask",
        "    before_rollover, ask:pre:ask",
      ]
    `);
  });

  test('a gated run has its calls, and a repeat adds none', async ({ lab }) => {
    await lab.worker({ hooks: limit, replies: ['Unused.'] });
    for (const callId of ['a', 'b', 'a']) await lab.client.call(lab.name, { id: lab.name, callId, ...order(8) });
    expect(outline(await spansOf(lab, lab.name))).toMatchInlineSnapshot(`
      [
        "invoke_agent shop",
        "  execute_tool order, done, limit:pre:allow",
        "  execute_tool order, vetoed, limit:pre:veto",
      ]
    `);
  });

  test('a call lasts until its outcome, and one that a cancel cuts off still has a span', async ({ lab }) => {
    const hooks = (lv) => [lv.approval({ name: 'ask', tool: 'pay' })];
    const replies = turns(order(1), { tool: 'pay', args: { quantity: 1 } });
    await lab.worker({ hooks, replies, tools: { order: () => later({ timeout: '1h' }) } });
    const { id, result } = await lab.start();
    await until(() => lab.ran.length > 0);
    await until(() =>
      lab.client.complete(lab.ran[0].id, { result: 'ok' }).then(
        () => true,
        () => false,
      ),
    );
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length > 0);
    await lab.client.cancel(id);
    await result().catch(() => {});
    expect(outline(await spansOf(lab, id))).toMatchInlineSnapshot(`
      [
        "invoke_agent shop, cancelled",
        "  chat",
        "  execute_tool order, done, ask:pre:allow",
        "  chat",
        "  execute_tool pay, skipped, ask:pre:ask",
      ]
    `);
  });

  test('an unknown write is an error, and its resolution hangs from it', async ({ lab }) => {
    const tools = { order: () => Promise.reject(new Error('SECRET')) };
    await lab.worker({ tools, replies: turns(order(1)) });
    await lab.client.chat(lab.name, { id: lab.name, message: 'Order.' });
    await until(async () => (await lab.client.unknowns({ agent: lab.name })).length > 0);
    const [write] = await lab.client.unknowns({ agent: lab.name });
    await lab.client.resolve(write.id, { happened: true, by: 'ann' });
    await lab.client.chat(lab.name, { id: lab.name, message: 'And?' }).catch(() => {});
    const spans = await spansOf(lab, lab.name);
    expect(named(spans, 'execute_tool order')).toMatchObject([{ status: { code: 2 } }]);
    expect(outline(spans).filter((line) => line.includes('order'))).toMatchInlineSnapshot(`
      [
        "    execute_tool order, unknown",
        "      resolve order, done",
      ]
    `);
    expect(JSON.stringify(spans)).not.toContain('SECRET');
  });

  test("a hook's question is a model call, and a model that fails is an error", async ({ lab }) => {
    const provider = await providerOf(asks(order(1)), says('Fine.'), { status: 401, body: { error: 'SECRET' } });
    const model = liveModel({ baseUrl: provider.baseUrl, model: 'large', apiKey: '' });
    const hooks = () => [{ name: 'second', pre: (_call, run) => void run.askModel({ prompt: 'Fine?' }) }];
    const { id } = await lab.run({ model, hooks });
    const spans = await spansOf(lab, id);
    expect(outline(spans)).toMatchInlineSnapshot(`
      [
        "invoke_agent shop, failed",
        "  chat large",
        "  execute_tool order, done, second:pre:allow",
        "    chat large",
        "  chat large",
      ]
    `);
    const facts = ({ attributes: all }) => [
      all['loop_veto.purpose'],
      all['gen_ai.usage.input_tokens'],
      all['error.type'],
    ];
    expect(named(spans, 'chat large').map(facts)).toEqual([
      ['turn', 100, undefined],
      ['question', 100, undefined],
      ['turn', undefined, 'ModelError'],
    ]);
    expect(JSON.stringify(spans)).not.toContain('SECRET');
  });
});

import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import { requestBody, traceToHtml, traceToText } from 'loop-veto/client';
import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, labTest, logs, test, until } from '../support/lab.js';
import { asks, providerOf, reply, says, startProvider, turnOf, wireCall } from '../support/provider.js';
import { callsOf, limit, order, statuses, turns } from '../support/shop.js';

const text = (payload) => Buffer.from(payload.data).toString();
const collect = async (items) => {
  const all = [];
  for await (const item of items) all.push(item);
  return all;
};

describe.concurrent('a trace', () => {
  test('holds every step of a live run, with the worker stopped', async ({ lab }) => {
    const busy = { status: 503, body: { error: { message: 'Busy' } } };
    const provider = await providerOf(busy, asks(order(8), order(8)), says('Only 8. ☃'));
    const hooks = (lv) => [
      lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 12 }),
      { name: 'shout', post: ({ result }) => lv.replace(result.toUpperCase()) },
    ];
    const { id } = await lab.run({ hooks, model: liveModel({ ...provider, model: 'm', apiKey: 'sk-1234567890' }) });
    await lab.close();
    const trace = await lab.client.trace(id);

    expect(trace).toMatchObject({ id, agent: lab.name, kind: 'live', ended: 'no_tool_calls', output: 'Only 8. ☃' });
    expect(trace).toMatchObject({ messages: { length: 6 }, usage: { input: 200 }, durationMs: expect.any(Number) });
    expect(trace.tools[0].function).toMatchObject({ name: 'order', parameters: { required: ['quantity'] } });
    expect(trace.turns[0]).toMatchObject({
      said: 'Go.',
      usage: { input: 100, output: 20, cached: 64, reasoning: 5 },
      model: {
        context: 2,
        attempt: 2,
        lastFailure: 'The provider answered 503: Busy',
        providerMs: expect.any(Number),
        libraryMs: expect.any(Number),
        reply: { tool_calls: { length: 2 } },
        wire: {
          defaulted: ['temperature', 'max_tokens', 'top_p', 'stop', 'seed', 'tool_choice'],
          request: {
            method: 'POST',
            url: `${provider.baseUrl}/chat/completions`,
            headers: { authorization: 'not recorded' },
          },
          response: {
            status: 200,
            headers: { 'content-type': 'application/json' },
            body: expect.stringContaining('tool_calls'),
          },
        },
      },
    });
    const silent = { note: null, veto: null, replacement: null };
    expect(callsOf(trace)).toMatchObject([
      {
        status: 'done',
        dispatched: { value: 'did 8' },
        result: 'DID 8',
        hooks: [
          { ...silent, when: 'pre', by: 'limit' },
          { ...silent, when: 'post', by: 'shout', replacement: 'DID 8' },
        ],
      },
      { status: 'vetoed', dispatched: null, hooks: [{ veto: expect.stringContaining('4 left') }] },
    ]);
  });

  test('rebuilds each request byte for byte', async ({ lab }) => {
    const odd = {
      content: 'lone \ud800, "quoted" \u2028',
      reasoning_details: [{ 2: 'b', 1: 'a' }],
      tool_calls: [wireCall(order(1), '')],
    };
    const provider = await providerOf(reply(odd, 'tool_calls'), says('Secret.'), says('Done.'));
    const hooks = (lv) => [
      { name: 'edit', reply: ({ text }) => (text === 'Secret.' ? lv.veto('no') : lv.replace(`${text}!`)) },
    ];
    const { trace } = await lab.run({ hooks, model: liveModel({ ...provider, model: 'm', body: { 7: true } }) });
    expect([1, 2, 3].map((turn) => requestBody(trace, turn))).toEqual(provider.requests.map(({ raw }) => raw));
    expect(() => requestBody({ ...trace, tools: [] }, 1)).toThrow(/not the one that was sent/);
  });

  test('exists for a run that is queued, running and terminated', async ({ lab }) => {
    const { id, result } = await lab.start();
    expect(await lab.client.trace(id)).toMatchObject({ ended: 'open', turns: [] });
    const landing = gate();
    await lab.worker({ tools: { order: () => landing }, replies: turns([order(1), order(2)]) });
    await until(() => lab.ran.length > 0);
    expect(statuses(callsOf(await lab.client.trace(id)))).toEqual(['running', 'pending']);

    await lab.temporal.workflow.getHandle(id).terminate('by an operator');
    landing.open();
    const trace = await lab.client.trace(id);
    expect(trace).toMatchObject({ ended: 'terminated', reason: 'by an operator' });
    expect(statuses(callsOf(trace))).toEqual(['unknown', 'skipped']);
    await expect(result()).rejects.toMatchObject({ ended: 'terminated', progress: { unknown: [order(1)] } });
  });

  test('is refused for another kind of workflow', async ({ lab }) => {
    await lab.worker({ replies: ['Never.'] });
    await lab.temporal.workflow.execute('stranger', { workflowId: lab.name, taskQueue: lab.name });
    await expect(lab.client.trace(lab.name)).rejects.toThrow(/type stranger, not a loop-veto run/);
  });

  test('keeps text as text in a terminal and in a page', async ({ lab }) => {
    const hostile = '\u001b[2J\u009b\u202e</script><img src=x onerror=alert(1)>';
    const hooks = (lv, { hostile }) => [{ name: hostile, post: () => lv.veto(hostile) }];
    const replies = [{ calls: [order(1), { tool: hostile, args: { [hostile]: hostile } }] }, hostile];
    const { trace } = await lab.run(
      { hooks, params: { hostile }, tools: { order: () => hostile }, replies },
      { prompt: hostile, id: hostile + lab.name },
    );
    expect(traceToText(trace, { full: true }).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(traceToHtml([trace])).not.toContain('<img');
  });

  test('does not repeat the context for each turn in a page', async ({ lab }) => {
    const provider = await startProvider((body) => (turnOf(body) < 10 ? asks(order(0)) : says('Done.')));
    const { trace } = await lab.run({ model: liveModel({ ...provider, model: 'm' }) }, { prompt: 'NEEDLE' });
    expect(traceToHtml([trace]).match(/NEEDLE/g)).toHaveLength(2);
    expect(JSON.stringify(trace).match(/NEEDLE/g)).toHaveLength(2);
  });
});

test('no credential reaches history, a trace or a log, even when the provider repeats it', async ({ lab }) => {
  const secrets = ['sk-KEY/1234567', 'p@ssWORD99', 'QUERYtoken1', 'HEADERvalue', 'COOKIEvalue'];
  const provider = await startProvider((_body, requests) => {
    const { headers, url } = requests.at(-1);
    const echo = JSON.stringify([headers, url, ...secrets.slice(0, 4)]);
    const cookie = { 'set-cookie': 'id=COOKIEvalue', 'x-echo': secrets[0] };
    if (requests.length === 2)
      return { ...reply({ content: secrets[0], tool_calls: [wireCall(order(1), 'a')] }, 'stop'), headers: cookie };
    return {
      status: requests.length === 1 ? 500 : 401,
      headers: cookie,
      raw: JSON.stringify({ error: { message: echo } }).replaceAll('/', '\\/'),
    };
  });
  const baseUrl = `${provider.baseUrl.replace('//', '//user:p%40ssWORD99@')}?sig=QUERYtoken1`;
  const model = liveModel({ baseUrl, model: 'm', apiKey: secrets[0], headers: { 'x-gateway': 'HEADERvalue' } });
  const { id, trace, result } = await lab.run({ model });

  expect(provider.requests[0].url).toBe('/v1/chat/completions?sig=QUERYtoken1');
  expect(result.message).toContain('not recorded');
  const raw = historyToJSON(await lab.history(id)).replace(/"data": "(.*?)"/g, (_, data) => atob(data));
  const recorded = raw + JSON.stringify([trace, logs.map((entry) => [entry.message, String(entry.meta?.error)])]);
  for (const secret of [...secrets, 'sk-KEY', btoa('user:p@ssWORD99')]) expect(recorded).not.toContain(secret);
});

describe.concurrent('the Web UI', () => {
  test('gets a summary for each activity and decision, with Markdown kept as text', async ({ lab }) => {
    const { id } = await lab.run(
      { hooks: limit, replies: turns(order(8), order(8)) },
      { prompt: '![x](http://a.example) `b`', onVeto: 'stop' },
    );
    const { events } = await lab.history(id);
    const steps = events.filter(
      (event) => event.markerRecordedEventAttributes ?? event.activityTaskScheduledEventAttributes,
    );
    expect(steps.map((event) => JSON.parse(text(event.userMetadata.summary)))).toEqual([
      'user: ![x]\u2060(http:\u2060//a.example) `b`',
      'turn 1: ask the model',
      'allow order',
      'run order {"quantity":8}',
      'order done',
      'turn 2: ask the model',
      'veto: 8 is over the budget: 8 of 12 used, 4 left (order by limit)',
    ]);
    expect(steps[3].activityTaskScheduledEventAttributes.activityType.name).toBe('order');
  });

  test('has a timer for each veto, with its reason first and its names kept, which survives replay and a cancel', async ({
    lab,
  }) => {
    const hooks = (lv) => [{ name: 'wordy', pre: ({ args }) => lv.veto(`${args.quantity} is wrong`.padEnd(400, '!')) }];
    await lab.worker({ hooks, replies: turns(order(1), order(2)), options: { maxCachedWorkflows: 0 } });
    const run = await lab.start({ idle: '1h' });
    await run.answer();
    await lab.client.cancel(run.id);
    await run.result().catch(() => {});
    const { events } = await lab.history(run.id);
    const labels = events
      .filter((event) => event.timerStartedEventAttributes)
      .map(({ userMetadata }) => JSON.parse(Buffer.from(userMetadata.summary.data)));
    expect(labels.filter((label) => label.startsWith('veto'))).toEqual(
      [1, 2].map((quantity) => expect.stringMatching(`^veto: ${quantity} is wrong!+\\.{3} \\(order by wordy\\)$`)),
    );
    expect(events.filter((event) => event.workflowTaskFailedEventAttributes)).toEqual([]);
    expect(await lab.client.trace(run.id)).toMatchObject({ ended: 'cancelled' });
  });

  test('can filter runs by ending', async ({ lab }) => {
    const { id } = await lab.run({ hooks: limit, replies: turns(order(99)) }, { onVeto: 'stop' });
    await (await lab.start()).result();
    const query = `WorkflowType = '${lab.name}' AND LoopVetoEnding = 'vetoed'`;
    const found = await until(async () => (await collect(lab.temporal.workflow.list({ query })))[0]);
    expect(found.workflowId).toBe(id);
  });
});

labTest(() => ({ namespace: 'bare' }))(
  'runs are listed by ending and age on a namespace with no search attribute',
  async ({ lab }) => {
    const { id } = await lab.run({ hooks: limit, replies: turns(order(99)) }, { onVeto: 'stop' });
    const other = await lab.start();
    await other.result();
    const ids = async (filter) => (await collect(lab.client.runs({ agent: lab.name, ...filter }))).map((run) => run.id);
    await until(async () => (await ids({ ended: 'no_tool_calls' })).length > 0);
    expect(await ids({ since: '1h' })).toEqual([other.id, id]);
    expect(await ids({ ended: 'vetoed' })).toEqual([id]);
    expect(await ids({ since: 1 })).toEqual([]);
    expect(await ids({ agent: "x' OR WorkflowType != 'x" })).toEqual([]);
  },
);

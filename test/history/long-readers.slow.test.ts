import { Chat } from '@ai-sdk/react';
import { historyToJSON } from '@temporalio/common/lib/proto-utils.js';
import { DefaultChatTransport } from 'ai';
import { backtest, RunError, requestBody, toTrace, traceToHtml, traceToText } from 'loop-veto/client';
import { chatHandler, chatRunId, consoleHandler, requestLink } from 'loop-veto/http';
import { liveModel } from 'loop-veto/worker';
import { describe, expect, vi } from 'vitest';
import { cliIn, writeFiles } from '../support/cli.js';
import { agentOf, gate, scratchFolder, test, until } from '../support/lab.js';
import { all, busy, buy, executionsOf, expire, rollover, SUMMARY, upTo, wordy } from '../support/long-runs.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { reply, says, startProvider, wireCall } from '../support/provider.js';
import { askFirst, callsOf, limit, order, pay, statuses, turns } from '../support/shop.js';

const say = (lab, message, options) => lab.client.chat(lab.name, { id: lab.name, message, rollover, ...options });

describe.concurrent('a run that rolls over', () => {
  test('has one result, one list of events, and cursors that outlive an execution', async ({ lab }) => {
    await lab.worker({ hooks: limit, replies: turns(...upTo(6).map(order)) });
    const { id, result } = await lab.start({ rollover });
    const [events, outcome] = await Promise.all([all(lab.client.follow(id)), result()]);
    expect(outcome).toMatchObject({ output: 'Done.', turns: 7 });
    const executions = await executionsOf(lab, id);
    expect(executions.length).toBeGreaterThan(2);
    expect(events.filter(({ type }) => type === 'turn').map(({ turn }) => turn)).toEqual(upTo(7));
    expect(events.filter(({ type }) => type === 'end')).toMatchObject([{ outcome }]);
    expect(events[0].cursor).toMatch(/^\d+\.\d+$/);
    for (const [index, { cursor }] of events.entries()) {
      expect(await all(lab.client.follow(id, { after: cursor }))).toEqual(events.slice(index + 1));
    }

    const trace = await lab.client.trace(id);
    expect(trace).toMatchObject({ ended: 'no_tool_calls', runId: executions.at(-1).runId });
    expect(callsOf(trace).map(({ idempotencyKey }) => idempotencyKey)).toEqual([
      ...lab.ran.map(({ idempotencyKey }) => idempotencyKey),
      null,
      null,
    ]);
    for (const { runId } of executions) expect(await lab.client.trace(id, runId)).toEqual(trace);
  });

  test('is cancelled as a whole, and then says so', async ({ lab }) => {
    const landing = gate();
    const tools = { order: ({ quantity }) => (quantity === 5 ? landing : 'ok') };
    await lab.worker({ tools, replies: turns(...upTo(6).map(order)) });
    const { id, result } = await lab.start({ rollover });
    const ending = result().catch((error) => error);
    await until(() => lab.ran.length === 5);
    await lab.client.cancel(id);
    landing.open('ok');
    expect(await ending).toBeInstanceOf(RunError);
    expect(await ending).toMatchObject({ ended: 'cancelled', progress: { effects: upTo(5).map(order) } });
    await expect(lab.client.cancel(id)).rejects.toThrow(/it ended cancelled/);
  });

  test("gives each message its own result, from that message's executions alone", async ({ lab }) => {
    const replies = upTo(5).flatMap((number) => [{ calls: [order(number)] }, { calls: [order(0)] }, `${number}`]);
    await lab.worker({ replies });
    for (const number of upTo(5)) {
      expect(await say(lab, 'Go.', { messageId: `m${number}` })).toMatchObject({ output: `${number}` });
    }
    await lab.client.cancel(lab.name);
    await lab.client.result(lab.name).catch(() => {});
    expect(await say(lab, 'Go.', { messageId: 'm2' })).toMatchObject({ output: '2', turns: 6 });
    await expect(say(lab, 'Go.', { messageId: 'new' })).rejects.toMatchObject({ code: 'closed' });

    const executions = await executionsOf(lab, lab.name);
    const asked = new Set();
    const { workflowService: service } = lab.temporal;
    const read = service.getWorkflowExecutionHistory.bind(service);
    const spy = vi.spyOn(service, 'getWorkflowExecutionHistory').mockImplementation((request) => {
      asked.add(request.execution.runId);
      return read(request);
    });
    expect(await lab.client.exchange(lab.name, 5)).toMatchObject({ output: '5' });
    spy.mockRestore();
    const wasRead = executions.map(({ runId }) => asked.has(runId));
    expect(wasRead.at(-1)).toBe(true);
    expect(wasRead.indexOf(true)).toBeGreaterThanOrEqual(executions.length / 2);
  });
});

const calls = (...list) => ({ calls: list });
const orders = (...quantities) => quantities.map((quantity) => calls(order(quantity)));
/** The main agent has turns 1 to 5 and 12 to 14, and the sub-agent those between. */
const SCRIPT = [
  ...[...orders(1, 2, 3, 4), calls(order(5), buy(), order(11))],
  ...[...orders(6, 7, 8, 9, 10), 'Bought.'],
  ...[...orders(12, 13), 'Done.', SUMMARY],
];
const gist = ({ changes }) =>
  changes.map((change) => [change.turn, change.tool, change.before, change.after, change.rule]);

describe.concurrent('the trace of a run that compacts and delegates', () => {
  test('has every result, summary and request as it was, with the sub-agent inside its call', async ({ lab }) => {
    const script = SCRIPT.slice(0, -1);
    const sent = [];
    let refused = false;
    const provider = await startProvider((body, requests) => {
      if (!body.tools) return says('So far, so good.');
      if (script.length === 1 && !refused) {
        refused = true;
        return { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too long.' } } };
      }
      const next = script.shift();
      const number = sent.push(requests.at(-1).raw);
      const tool_calls = next.calls?.map((call, index) => wireCall(call, `c${number}-${index}`));
      return reply({ content: tool_calls ? null : next, tool_calls }, tool_calls ? 'tool_calls' : 'stop', {
        usage: {},
      });
    });
    const model = liveModel({ ...provider, model: 'm' });
    const { trace, result } = await lab.run({ extra: busy, tools: wordy, model }, { rollover });
    expect(result).toMatchObject({ output: 'Done.', turns: 14 });
    expect(trace.turns.map(({ turn }) => turn)).toEqual([...upTo(14), 14]);
    expect(upTo(14).map((turn) => requestBody(trace, turn))).toEqual(sent);
    expect(
      callsOf(trace)
        .map(({ result }) => result)
        .sort(),
    ).toEqual(
      upTo(13)
        .map((quantity) => wordy.order({ quantity }))
        .sort(),
    );
    expect(trace.messages.filter(({ role }) => role === 'tool')).toHaveLength(9);
    expect(trace.delegations).toMatchObject([
      { tool: 'buyer', status: 'done', result: 'Bought.', ended: 'no_tool_calls' },
    ]);
    expect(trace.turns.filter(({ delegation }) => delegation === 0).map(({ turn }) => turn)).toEqual([
      6, 7, 8, 9, 10, 11,
    ]);

    expect(trace.summaries).toHaveLength(provider.requests.filter(({ body }) => !body.tools).length);
    expect(new Set(trace.summaries.map(({ delegation }) => delegation))).toEqual(new Set([undefined, 0]));
    expect(trace.summaries.at(-1)).toMatchObject({ afterTurns: 14, model: 'm', usage: { input: 100 }, error: null });
    const tokens = [...trace.turns, ...trace.summaries].reduce((sum, { usage }) => sum + usage.input, 0);
    expect(tokens).toBe(trace.usage.input);

    const text = traceToText(trace, { full: true });
    expect(text).toMatch(
      /order {"quantity":5}.*\n│ {2}├─ sub-agent buyer .*\n│ {2}│ {2}├─ turn 6 .*\n│ {2}└─ order {"quantity":11}/s,
    );
    expect(text).toMatch(/\n├─ turn 14 [^\n]*no reply.*\n├─ summary · replaced \d+ messages.*\n├─ turn 14 /s);
  });

  test('keeps off its page what hooks hid, in either transcript, also once its start is gone', async ({ lab }) => {
    const hooks = (lv) => [
      lv.redact({ name: 'mask', pattern: /SECRET/ }),
      { name: 'rude', reply: ({ text }) => (text.includes('RUDE') ? lv.veto('no') : undefined) },
    ];
    const rude = { text: 'RUDE', calls: [order(0)] };
    const replies = [...orders(1, 2, 3, 4, 5), rude, calls(buy()), rude, ...orders(6, 7), 'Bought.', 'Done.', SUMMARY];
    const tools = { order: (args) => `SECRET ${wordy.order(args)}` };
    const { id, trace } = await lab.run({ extra: busy, hooks, tools, replies }, { rollover, onVeto: 'continue' });
    expect(trace.summaries).toHaveLength(1);
    expect(traceToHtml([trace], { originals: true })).toMatch(/SECRET.*RUDE/s);
    const histories = (await executionsOf(lab, id)).map(({ history }) => history);
    for (const from of histories.keys()) {
      const rest = toTrace(histories.slice(from));
      expect(traceToHtml([rest])).not.toMatch(/SECRET|RUDE/);
      expect(traceToText(rest)).toContain('ended no_tool_calls');
    }
  });
});

describe.concurrent('a run whose first executions are past their retention', () => {
  test('says so, and gives the rest, with the call that still waits', async ({ lab }) => {
    const setup = { hooks: askFirst };
    await lab.worker({ ...setup, replies: [calls(order(8)), ...upTo(4).flatMap((n) => turns(pay(n))), 'Ordered.'] });
    const first = say(lab, 'Order.');
    await until(() =>
      lab.client.trace(lab.name).then(
        ({ turns }) => turns[0]?.calls[0]?.status === 'waiting',
        () => false,
      ),
    );
    const { request } = await lab.event(lab.name, 'approval');
    for (const number of upTo(4)) await say(lab, `Pay ${number}.`);
    await first;
    const whole = await lab.client.trace(lab.name);
    await expire(lab, lab.name, (await executionsOf(lab, lab.name)).slice(0, 2));

    const rest = await lab.client.trace(lab.name);
    expect(rest).toMatchObject({ missing: { executions: 2 }, executions: whole.executions, usage: whole.usage });
    expect(rest.turns[0]).toMatchObject({ turn: 1, missing: true, calls: [{ tool: 'order', status: 'waiting' }] });
    const numbers = (trace) => trace.turns.map(({ turn }) => turn);
    expect(numbers(rest).slice(1)).toEqual(numbers(whole).slice(rest.missing.turns));
    for (const view of [traceToText(rest), traceToHtml([rest])]) expect(view).toContain('is past its retention');
    await expect(lab.client.exchange(lab.name, 1)).rejects.toMatchObject({ code: 'not_found' });

    await lab.client.approve(request.id, { by: 'Ada' });
    await until(async () => (await lab.client.trace(lab.name)).output === 'Ordered.');
    const [late] = callsOf(await lab.client.trace(lab.name));
    expect(late).toMatchObject({ status: 'done', idempotencyKey: lab.ran.at(-1).idempotencyKey });
    expect(late.approvals).toMatchObject([{ answer: { by: 'Ada' } }]);
    const report = await lab.client.backtest(agentOf({ name: lab.name, ...setup }));
    expect(report).toMatchObject({ runs: 1, changes: [], caveat: expect.stringContaining('tested only in part') });
  });
});

describe.concurrent('the back-test of a long run', () => {
  const over = (lab, histories, hooks) =>
    backtest(agentOf({ name: lab.name, extra: busy, hooks }), [{ startedAt: 0, load: async () => histories }]);
  const noTask = (lv) => [
    { name: 'alone', reply: ({ calls }) => (calls.some(({ tool }) => tool === 'buyer') ? lv.veto('no') : undefined) },
  ];
  const refusing = (number) => (lv) => [
    { name: 'not', pre: ({ args }) => (args.quantity === number ? lv.veto('no') : undefined) },
  ];

  test('finds no change under the same hooks, and each change in its place under others', async ({ lab }) => {
    const hooks = (lv) => [
      lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 80 }),
      lv.budget({ name: 'shared', tool: 'order', amount: () => 1, max: 1e6, per: () => 'all', window: '1d' }),
    ];
    const { id } = await lab.run(
      { extra: busy, hooks, tools: wordy, replies: SCRIPT },
      { rollover, onVeto: 'continue' },
    );
    const histories = (await executionsOf(lab, id)).map(({ history }) => history);
    const report = await until(async () => {
      const found = await lab.client.backtest(agentOf({ name: lab.name, extra: busy, hooks }));
      return found.runs > 0 && found;
    });
    expect(report).toMatchObject({ runs: 1, changes: [] });
    for (const from of histories.keys()) expect(gist(await over(lab, histories.slice(from), hooks))).toEqual([]);

    const freed = [13, 'order', 'vetoed', 'allowed', 'limit'];
    const inner = await over(lab, histories.toReversed(), refusing(7));
    expect(gist(inner)).toEqual([[7, 'order', 'allowed', 'vetoed', 'not'], freed]);
    expect(inner.changes.map(({ subagent }) => subagent)).toEqual(['buyer', undefined]);
    expect(gist(await over(lab, histories, (lv) => [...noTask(lv), ...refusing(12)(lv)]))).toEqual([
      ...['order', 'buyer', 'order'].map((tool) => [5, tool, 'allowed', 'vetoed', 'alone']),
      ...[6, 7, 8, 9, 10].map((turn) => [turn, 'order', 'allowed', 'skipped', 'alone']),
      [12, 'order', 'allowed', 'vetoed', 'not'],
      freed,
    ]);
    // The first result was summarised away in both versions.
    const masking = (lv) => [lv.redact({ name: 'mask', pattern: /did 1 / })];
    expect(gist(await over(lab, histories, masking))).toEqual([[1, 'order', 'allowed', 'replaced', 'mask'], freed]);
  });

  test('compares the results that a task had no room for, as any others', async ({ lab }) => {
    const extra = (_lv, shop) => ({
      ...shop,
      compact: { afterTokens: 1e6 },
      subagents: { buyer: { description: 'Buys things.', instructions: 'Buy.', tools: ['order'] } },
    });
    const tools = { order: ({ quantity }) => (quantity === 1 ? 'x'.repeat(600_000) : 'small') };
    const { id } = await lab.run({
      extra,
      tools,
      replies: [{ calls: [buy()] }, ...turns(order(1)), ...turns(order(2))],
    });
    const runs = [{ startedAt: 0, load: () => lab.history(id) }];
    const changesUnder = async (hooks) => (await backtest(agentOf({ name: lab.name, extra, hooks }), runs)).changes;
    expect(await changesUnder()).toEqual([]);
    const reading = (lv) => [{ name: 'reads', pre: (_call, run) => lv.note(`${run.calls[0]?.result.length}`) }];
    expect(await changesUnder(reading)).toMatchObject([{ args: { quantity: 2 }, after: 'vetoed' }]);
    const adding = (lv) => [{ name: 'more', post: ({ result }) => lv.replace(`${result}!`) }];
    expect((await changesUnder(adding)).map(({ args }) => args.quantity)).toEqual([1, 2]);
  });

  test('plays no main turn to a sub-agent that really never began', async ({ lab }) => {
    const replies = [calls(buy()), calls(pay(1)), calls(order(2)), 'Done.'];
    const { id } = await lab.run({ extra: busy, hooks: noTask, replies }, { onVeto: 'continue' });
    expect(gist(await over(lab, [await lab.history(id)], refusing(2)))).toEqual([
      [1, 'buyer', 'vetoed', 'allowed', 'alone'],
      [3, 'order', 'allowed', 'vetoed', 'not'],
    ]);
  });

  test('takes its history files in any order, as its trace does, and names one that is missing', async ({ lab }) => {
    const { id, trace } = await lab.run({ replies: turns(...upTo(6).map(order)) }, { rollover });
    const executions = await executionsOf(lab, id);
    const folder = scratchFolder();
    const files = executions.map(({ history }, index) => {
      writeFiles(folder, { [`${index}.json`]: historyToJSON(history) });
      return `${index}.json`;
    });
    const cli = cliIn(folder);
    expect((await cli('trace', ...files.toReversed(), '--json')).json()).toEqual(trace);
    const gap = await cli('trace', ...files.toSpliced(1, 1));
    expect(gap.stderr).toContain(
      `Execution 2 of run ${id} is missing. Give its history too (its run id is ${executions[1].runId})`,
    );
    const histories = executions.map(({ history }) => history);
    expect(toTrace(histories[0])).toMatchObject({
      ended: 'open',
      reason: expect.stringContaining(executions[1].runId),
    });

    const agent = `import { defineAgent } from 'loop-veto';
      import { z } from 'zod';
      const order = { description: 'Order.', input: z.object({ quantity: z.number().max(5) }) };
      export default defineAgent({ name: '${lab.name}', instructions: '', tools: { order } });`;
    writeFiles(folder, { 'agent/agent.ts': agent });
    const report = (await cli('backtest', 'agent', ...files.toReversed(), '--json')).json();
    expect([report.runs, gist(report)]).toEqual([1, [[6, 'order', 'allowed', 'invalid', null]]]);
  });
});

describe.concurrent('operating a run that rolled over', () => {
  test('audit has each call once, and a lost write is found in any execution', async ({ onTestFinished }) => {
    const lab = await labInOwnNamespace();
    const landing = gate();
    onTestFinished(() => {
      landing.open();
      return lab.close();
    });
    const outcomes = {
      1: () => Promise.reject(new Error('lost')),
      2: () => Promise.reject(new Error('lost')),
      8: () => landing,
    };
    const tools = { order: (args) => (outcomes[args.quantity] ?? wordy.order)(args) };
    await lab.worker({
      extra: busy,
      tools,
      replies: [...orders(1, 2, 3, 4, 5), 'Done.', calls(buy()), ...orders(6, 7, 8), SUMMARY],
    });
    const since = new Date();
    await say(lab, 'Go.');
    const unknowns = (length) => until(() => lab.client.unknowns().then((found) => found.length === length && found));
    const [first] = await unknowns(2);
    await lab.client.resolve(first.id, { happened: false, by: 'Ann' });
    await lab.client.post(lab.name, 'More.');
    await until(() => lab.ran.length === 8);
    await lab.temporal.workflow.getHandle(lab.name).terminate();
    await expect(lab.client.result(lab.name)).rejects.toMatchObject({ progress: { unknown: [order(2), order(8)] } });

    const keys = lab.ran.map(({ idempotencyKey }) => idempotencyKey);
    await until(async () => (await all(lab.client.runs({ ended: 'terminated' }))).length > 0);
    expect((await unknowns(2)).map(({ idempotencyKey }) => idempotencyKey)).toEqual([keys[1], keys[7]]);
    const rows = (await all(lab.client.audit({ since }))).filter(({ kind }) => kind === 'call');
    expect(rows.map(({ idempotencyKey }) => idempotencyKey)).toEqual(keys);
    expect(statuses(rows)).toEqual(['failed', 'unknown', ...Array(5).fill('done'), 'unknown']);
    await lab.client.resolve((await unknowns(2))[1].id, { happened: true, by: 'Ann' });
    const trace = await lab.client.trace(lab.name);
    expect(callsOf(trace).at(-1).resolution).toMatchObject({ happened: true });
    expect(trace.delegations).toMatchObject([{ status: 'failed', ended: null }]);
  });

  test("the console shows the whole conversation beside a sub-agent's request, and none of its text", async ({
    onTestFinished,
  }) => {
    const lab = await labInOwnNamespace();
    onTestFinished(() => lab.close());
    const inner = [{ text: 'INNER', calls: [order(1)] }, calls(order(9))];
    const replies = [...orders(1, 2, 3, 4), 'First.', ...orders(5, 6), 'Second.', calls(buy()), ...inner, SUMMARY];
    const hooks = (lv) => [lv.approval({ name: 'ask', tool: 'order', when: (args) => args.quantity === 9 })];
    await lab.worker({ extra: busy, hooks, tools: wordy, replies });
    for (const message of ['One.', 'Two.']) await say(lab, message);
    await lab.client.post(lab.name, 'Three.');
    const handler = consoleHandler({ agents: lab.client, authorize: () => ({ name: 'Ada' }) });
    const { id } = await until(async () => (await lab.client.approvals())[0]);
    const page = await (await handler(new Request(requestLink('https://shop.example/', id)))).text();
    expect(page).toMatch(/One\..*First\..*Two\..*Second\..*Three\./s);
    expect(page).not.toMatch(/INNER|So far/);
  });
});

describe.concurrent('the page of a long chat', () => {
  function siteOf(lab) {
    const options = {
      agents: lab.client,
      agent: lab.name,
      reveal: { results: true },
      authorize: () => ({ user: 'ada' }),
    };
    const handler = chatHandler(options);
    const fetch = (url, init) => handler(new Request(url, init));
    const api = 'http://127.0.0.1/api/chat';
    const page = new Chat({ id: 'c', transport: new DefaultChatTransport({ api, fetch }) });
    return { page, load: async () => (await fetch(`${api}/c/messages`)).json() };
  }
  const linesOf = ({ messages }) =>
    messages.flatMap(({ parts }) => parts.map((part) => part.text ?? `${part.type} ${part.state}`));

  test("is whole through rollovers and summaries, with a sub-agent's calls and none of its text", async ({ lab }) => {
    const inner = [{ text: 'INNER', calls: [order(6)] }, calls(order(7)), 'INNER answer'];
    const replies = ['Hello.', ...orders(1, 2, 3, 4, 5), 'First.', calls(buy()), ...inner, 'Second.', SUMMARY];
    await lab.worker({ extra: busy, tools: wordy, replies });
    const id = chatRunId(lab.name, 'ada', 'c');
    await say(lab, 'Hi.', { id });
    const site = siteOf(lab);
    for (const text of ['One.', 'Two.']) await site.page.sendMessage({ text });
    const done = (tool, times) => Array(times).fill(`tool-${tool} output-available`);
    const shown = ['One.', ...done('order', 5), 'First.', 'Two.', ...done('buyer', 1), ...done('order', 2), 'Second.'];
    expect(linesOf(site.page)).toEqual(shown);
    const [kept, fresh] = [await site.load(), await siteOf(lab).load()];
    expect([linesOf(kept), kept.status]).toEqual([['Hi.', 'Hello.', ...shown], 'ready']);
    expect(fresh).toEqual(kept);
    expect(JSON.stringify([kept, site.page.messages])).not.toMatch(/INNER|So far/);

    await expire(lab, id, (await executionsOf(lab, id)).slice(0, -1));
    const rest = await siteOf(lab).load();
    expect([linesOf(rest).at(-1), rest.status]).toEqual(['Second.', 'ready']);
  });
});

// What the rows of an audit say. test/client has which rows a period has.
import path from 'node:path';
import { toTrace } from 'loop-veto/client';
import { describe, expect, vi } from 'vitest';
import { runRows } from '../../dist/esm/trace/audit-rows.js';
import { executionsOf, HISTORIES, nameOf, traced } from '../format/recorded.js';
import { cliIn } from '../support/cli.js';
import { scratchFolder, shared, test, until } from '../support/lab.js';
import { all } from '../support/long-runs.js';
import { order, turns } from '../support/shop.js';

const owner = { user: 'u-1', tenant: 'acme' };
const ISO = expect.stringMatching(/^\d{4}-.*Z$/);
const twoPeople = (lv) => [lv.approval({ name: 'ask', tool: 'order', count: 2 })];

const rowsOf = (lab, count) =>
  until(async () => {
    const rows = await all(lab.client.audit({ since: '1h', agent: lab.name }));
    return rows.length >= count && rows;
  });

describe('the row of a call', () => {
  test('says for whom, what was proposed, what ran and what each person answered, as JSON and as CSV', async ({
    lab,
  }) => {
    await lab.worker({ hooks: twoPeople, replies: turns(order(8)) });
    const { id, result } = await lab.start(owner);
    const { request } = await lab.event(id, 'approval');
    await lab.client.approve(request.id, { by: 'Ann' });
    await until(async () => (await rowsOf(lab, 1))[0].answers.length === 1);
    await lab.client.approve(request.id, { by: 'Bo', args: { quantity: 3 } });
    await lab.client.approve((await lab.event(id, 'approval', 2)).request.id, { by: 'Cy' });
    await result();

    const [row] = await rowsOf(lab, 1);
    expect(lab.quantities).toEqual([3]);
    expect(row).toMatchObject({ ...owner, status: 'done', proposed: { quantity: 8 }, args: { quantity: 3 } });
    expect(row.answers).toEqual([
      { by: 'Ann', at: ISO, answer: 'approved' },
      { by: 'Bo', at: ISO, answer: 'approved', args: { quantity: 3 } },
      { by: 'Cy', at: ISO, answer: 'approved' },
    ]);
    const times = row.answers.map(({ at }) => at);
    expect([...new Set(times)].sort()).toEqual(times);

    const flags = ['--since', '1h', '--agent', lab.name, '--address', shared.address];
    const [header, line] = (await cliIn(scratchFolder())('audit', '--csv', ...flags)).stdout.split('\r\n');
    expect(header).toBe(Object.keys(row).join(','));
    const answers = JSON.stringify(row.answers).replaceAll('"', '""');
    expect(line).toContain(`"${row.idempotencyKey}","u-1","acme","{""quantity"":8}","${answers}"`);
  });

  test('has a denial with its reason, and no answer for a request that expired', async ({ lab }) => {
    const hooks = (lv) => [
      lv.approval({ name: 'ask', tool: 'order' }),
      lv.approval({ name: 'brief', tool: 'pay', timeout: '1s' }),
    ];
    await lab.worker({ hooks, replies: turns(order(8), { ...order(1), tool: 'pay' }) });
    const { id, result } = await lab.start();
    await lab.client.deny((await lab.event(id, 'approval')).request.id, { by: 'Ann', reason: 'too many' });
    await result();
    expect(await rowsOf(lab, 2)).toMatchObject([
      { status: 'vetoed', user: null, answers: [{ by: 'Ann', at: ISO, answer: 'denied', reason: 'too many' }] },
      { status: 'vetoed', rule: 'brief', approver: null, answers: [] },
    ]);
  });

  test('names those who answered in an execution that is missing', async ({ lab, onTestFinished }) => {
    await lab.worker({ hooks: twoPeople, replies: [{ calls: [order(1)] }, ...Array(6).fill('Yes.')] });
    const { id } = await lab.start({ idle: '1h', rollover: { afterEvents: 20 } });
    const { request } = await lab.event(id, 'approval');
    await lab.client.approve(request.id, { by: 'Ann' });
    for (const message of ['One?', 'Two?', 'Three?']) await lab.client.send(id, message);
    const [last] = runRows(toTrace(await lab.history(id)));
    expect(last.answers).toEqual([{ by: 'Ann', at: null, answer: 'approved' }]);
    expect((await rowsOf(lab, 1))[0].answers).toEqual([{ by: 'Ann', at: ISO, answer: 'approved' }]);

    // For a period that begins after the rollovers, the server lists none of the closed executions.
    const service = lab.temporal.workflowService;
    const list = service.listWorkflowExecutions.bind(service);
    const spy = vi.spyOn(service, 'listWorkflowExecutions');
    spy.mockImplementation((request) => (request.query.includes('CloseTime') ? { executions: [] } : list(request)));
    onTestFinished(() => spy.mockRestore());
    expect((await rowsOf(lab, 1))[0].answers).toEqual([{ by: 'Ann', at: ISO, answer: 'approved' }]);
  });
});

test('the row of a resolution says for whom the write was made', async ({ lab }) => {
  await lab.run({ tools: { order: () => null.field }, replies: turns(order(1)) }, owner);
  const write = await until(async () => (await lab.client.unknowns({ agent: lab.name }))[0]);
  await lab.client.resolve(write.id, { happened: true, by: 'Ann' });
  const row = await until(async () => (await rowsOf(lab, 2)).find(({ kind }) => kind === 'resolution'));
  expect(row).toMatchObject({ ...owner, approver: 'Ann', answers: null });
});

describe('a row without the text stands for', () => {
  const noSecrets = (lv) => {
    const check = ({ text }) => (text.includes('hunter2') ? lv.veto('it has a password') : undefined);
    return [{ name: 'no_secrets', prompt: check, reply: check }];
  };
  const vetoed = { ...owner, status: 'vetoed', rule: 'no_secrets', reason: 'it has a password' };
  const typed = (lv, definition) => ({ ...definition, output: lv.z.object({ word: lv.z.string() }) });
  const answer = (word) => ({ calls: [{ tool: 'final_answer', args: { word } }] });

  test.for([
    ['a vetoed message', { replies: ['Fine.'] }, 'It is hunter2.', [{ kind: 'message' }]],
    ['a vetoed reply', { replies: ['It is hunter2.', 'Fine.'] }, 'Go.', [{ kind: 'reply' }]],
    [
      'a vetoed reply, and its calls name the rule too',
      { replies: [{ text: 'It is hunter2.', calls: [order(1)] }, 'Fine.'] },
      'Go.',
      [{ kind: 'reply' }, { kind: 'call', ...order(1) }],
    ],
    ['a vetoed typed answer', { extra: typed, replies: [answer('hunter2'), answer('ok')] }, 'Go.', [{ kind: 'reply' }]],
  ])('%s', async ([, setup, prompt, expected], { lab }) => {
    const { id } = await lab.run({ hooks: noSecrets, ...setup }, { ...owner, prompt });
    const rows = await rowsOf(lab, 1);
    expect(rows).toMatchObject(expected.map((row) => ({ ...vetoed, run: id, time: ISO, ...row })));
    expect(JSON.stringify(rows)).not.toContain('hunter2');
  });

  test.for([
    ['before the first request', { max: 1 }],
    ['after a reply', { max: 5000 }],
    ['by a shared budget', { max: 1, window: '1d' }],
  ])('a token stop %s', async ([, limits], { lab }) => {
    const hooks = (lv, { key, limits }) => [
      lv.tokenBudget({ name: 'tokens', ...limits, ...(limits.window && { per: () => key }) }),
    ];
    const replies = [{ text: 'Long.', usage: { output: 9000 } }];
    const { result } = await lab.run({ hooks, params: { key: lab.name, limits }, replies }, owner);
    expect(await rowsOf(lab, 1)).toMatchObject([
      { kind: 'tokens', status: 'vetoed', rule: 'tokens', reason: result.reason, ...owner },
    ]);
  });
});

describe('in the recorded histories of every format', () => {
  const traceOf = (name) => toTrace(executionsOf(path.join(HISTORIES, name)));

  test('each veto has a row', () => {
    for (const name of traced.map(nameOf)) {
      const trace = traceOf(name);
      const rows = runRows(trace);
      const rowless = trace.vetoes.filter(
        ({ by, reason, tool }) =>
          !rows.some((row) => row.tool === tool && row.rule?.includes(by) && row.reason.includes(reason)),
      );
      expect(rowless, name).toEqual([]);
    }
  });

  test.for([
    ['v1/outcomes.json', { kind: 'reply', rule: 'tidy' }],
    ['v2-release/tokens-spent.json', { kind: 'tokens' }],
    ['v2-release/late-edit.json', { answers: [expect.objectContaining({ at: ISO, args: expect.anything() })] }],
  ])('%s has its row', ([name, row]) => {
    expect(runRows(traceOf(name))).toContainEqual(expect.objectContaining(row));
  });
});

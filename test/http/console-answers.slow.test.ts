// What the console says of an answer, a finding or a pause is what truly became of it.
import { once } from 'node:events';
import net from 'node:net';
import { Client, Connection } from '@temporalio/client';
import { AgentClient } from 'loop-veto/client';
import { test as base, expect } from 'vitest';
import { consoleOf } from '../support/console.js';
import { shared, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { askFirst, order, pay, turns } from '../support/shop.js';
import { expire, firstUnknown } from '../support/unknown-writes.js';

const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: vitest reads a fixture's needs from this pattern.
  lab: async ({}, use) => {
    const lab = await labInOwnNamespace();
    await use(lab);
    await lab.close();
  },
});

const [ada, bo] = [{ name: 'Ada' }, { name: 'Bo' }];
const asking = { hooks: askFirst, replies: turns(order(8)) };
const APPROVE = /<button class="go">Approve/;

async function waiting(lab, options) {
  const run = await lab.start({ user: 'maya', ...options });
  return { ...run, request: (await lab.event(run.id, 'approval')).request.id };
}

test('the same answer sent twice, even through two processes, reads as recorded both times', async ({ lab }) => {
  await lab.worker(asking);
  const { request: id, result } = await waiting(lab);
  const [one, other] = [consoleOf(lab.client), consoleOf(lab.client)];
  const pages = await Promise.all([one, one, other].map((as) => as(ada).answer({ action: 'approve', id })));
  await result();
  pages.push(await one(ada).answer({ action: 'approve', id }));
  for (const { notices } of pages) expect(notices).toMatch(/^order \(8\) for maya: Approved by Ada at [^\n]*$/);
  expect(pages[3].notices).toContain('The call ran.');
  expect(lab.quantities).toEqual([8]);
  const edit = await one(ada).answer({ action: 'edit', id, args: '{"quantity":8}', 'arg.0': '4' });
  expect(edit.notices).toContain('Your edit was not recorded');
});

test('the loser of a race reads who decided what and when, there and in their recent answers', async ({ lab }) => {
  await lab.worker(asking);
  const { request: id, result } = await waiting(lab);
  const as = consoleOf(lab.client);
  const pages = await Promise.all([as(ada).answer({ action: 'approve', id }), as(bo).answer({ action: 'deny', id })]);
  await result();
  const lost = pages.map(({ notices }) => notices.includes('was not recorded'));
  const adaWon = lab.ran.length === 1;
  expect(lost).toEqual([!adaWon, adaWon]);
  const decided = `${adaWon ? 'Approved by Ada' : 'Denied by Bo'} at \\d{4}-.* UTC`;
  expect(pages[Number(adaWon)].notices).toMatch(new RegExp(decided));
  expect((await as(adaWon ? bo : ada).get()).text).toMatch(new RegExp(`recent answers.*not recorded. ${decided}`, 's'));
});

test('an approval that a rule then vetoes is not shown as a success', async ({ lab }) => {
  const hooks = (lv) => [
    lv.approval({ name: 'ask', tool: 'order' }),
    lv.budget({ name: 'limit', tool: 'order', amount: (args) => args.quantity, max: 12 }),
  ];
  await lab.worker({ hooks, replies: turns([order(8), order(7)]) });
  const run = await waiting(lab);
  const second = (await lab.event(run.id, 'approval', 2)).request.id;
  const browser = consoleOf(lab.client)(ada);
  await browser.answer({ action: 'approve', id: run.request });
  await until(() => lab.ran.length === 1);
  await browser.answer({ action: 'approve', id: second });
  await run.result();
  const { text, notices } = await browser.get({ request: second });
  expect(notices).toMatch(/Approved by Ada at .* then vetoed, and did not run\. limit: /);
  expect(text).not.toContain('notice good');
  expect((await browser.get()).text).toMatch(/<li class="bad">.*then vetoed.*<li class="good">.*The call ran/s);
});

test('with no worker an answer shows as pending and cannot be changed, and later shows its outcome', async ({
  lab,
}) => {
  await lab.worker(asking);
  const [good, bad] = [await waiting(lab), await waiting(lab)];
  await lab.close();
  const as = consoleOf(lab.client);
  const [sent, edited] = await Promise.all([
    as(ada).post({ action: 'approve', id: good.request }),
    as(ada).post({ action: 'edit', id: bad.request, args: '{"quantity":"8"}', 'arg.0': 'many' }),
  ]);
  expect(sent.notices).toMatch(/order \(8\) for maya: Your approval is pending.*cannot be taken back/);
  expect(sent.text).not.toContain('<form');
  expect((await as(bo).get({ request: good.request })).notices).toContain("Ada's approval is pending");
  expect((await as(ada).get()).text).toMatch(/recent answers.*Your approval is pending/s);
  expect((await consoleOf(lab.client)(ada).get(sent.location)).notices).toContain('not confirmed');
  const denial = await as(ada).post({ action: 'deny', id: good.request });
  expect(denial.notices).toContain('Your denial was not recorded. Your earlier answer is pending');

  await lab.worker(asking);
  await good.result();
  await until(async () => (await as(ada).get(sent.location)).notices.endsWith('The call ran.'));
  await until(async () => (await as(ada).get(edited.location)).notices.includes('Your edit was not recorded'));
  expect(lab.quantities).toEqual([8]);
});

test('only people with the role get Approve, each counts once, and the requester can only deny', async ({ lab }) => {
  const hooks = (lv) => [lv.approval({ name: 'ask', tool: 'order', from: 'finance', count: 2 })];
  await lab.worker({ ...asking, hooks });
  const { request: id, result } = await waiting(lab);
  const as = consoleOf(lab.client);
  const inFinance = (name) => as({ name, roles: ['finance'] });
  async function expectRefused(browser) {
    const { text } = await browser.get({ request: id });
    expect(text).toContain('You cannot approve this.');
    expect(text).not.toMatch(APPROVE);
    const forced = await browser.answer({ action: 'approve', id, roles: 'finance', by: 'Cy' });
    expect(forced.notices).toContain('Your approval was not recorded');
    return text;
  }
  expect(await expectRefused(as(bo))).toContain('Needs 2 people with the role finance. maya asked for it');
  expect(await expectRefused(inFinance('Maya'))).toContain('Deny this call');

  expect((await inFinance('Ada').get({ request: id })).text).toMatch(APPROVE);
  for (const name of ['Ada', 'ada ']) {
    const { notices, text } = await inFinance(name).answer({ action: 'approve', id });
    expect(notices).toMatch(/Approved by Ada at [^.]*\. The call has not run\. It waits for 1 approval\./);
    expect(text).not.toMatch(APPROVE);
  }
  await until(async () => (await as(bo).get()).text.includes('role finance, and has Ada · You cannot approve it'));
  expect(lab.ran).toEqual([]);
  await inFinance('Cy').answer({ action: 'approve', id });
  await result();
  expect(lab.ran).toMatchObject([{ approvedBy: ['Ada', 'Cy'] }]);
});

test('an edit that is both invalid and out of date shows the newer message', async ({ lab }) => {
  await lab.worker({ hooks: askFirst, replies: [{ calls: [order(8)] }, 'Noted.', 'Noted.'] });
  const { id: run, request: id } = await waiting(lab, { idle: '1h' });
  const browser = consoleOf(lab.client)(ada);
  const [, seen] = /name="seen" value="(\d+)"/.exec((await browser.get({ request: id })).text);
  await lab.client.send(run, 'Only half.');
  const { notices, text } = await browser.answer({ action: 'edit', id, seen, args: '{"quantity":8}', 'arg.0': '' });
  expect(notices).toMatch(/not recorded\. The user has written.*Only half\./);
  expect(text).toContain('<input type="checkbox" required>');
});

test('the next page skips no request when earlier ones have been answered', async ({ lab }) => {
  await lab.worker({ ...asking, replies: turns(Array.from({ length: 23 }, (_, n) => order(n + 1))) });
  await lab.start();
  const browser = consoleOf(lab.client)(ada);
  const idsIn = (text) =>
    [...text.matchAll(/<h2><a href="[^"]*request=([^"]*)"/g)].map(([, id]) => decodeURIComponent(id));
  const first = await until(() => browser.get().then(({ text }) => text.includes('23 calls waiting') && text));
  for (const id of idsIn(first).slice(0, 2)) await lab.client.approve(id, { by: 'Bo' });
  await until(async () => (await browser.get()).text.includes('21 calls waiting'));
  const next = await browser.get(/href="([^"]*)">Next page/.exec(first)[1].replaceAll('&amp;', '&'));
  expect([idsIn(first).length, new Set(idsIn(first + next.text)).size]).toEqual([20, 23]);
});

test.for([
  ['91.5m', /1 h 3[01] min left/],
  ['47.5h', /1 day 23 h left/],
])('%s is not rounded up', async ([timeout, text], { lab }) => {
  await lab.worker({ ...asking, params: { timeout } });
  expect((await consoleOf(lab.client)(ada).get({ request: (await waiting(lab)).request })).text).toMatch(text);
});

test('an unknown write shows whose it is, and a second finding reads who made the first', async ({ lab }) => {
  const tools = { order: () => Promise.reject(new Error('Timed out.')) };
  await lab.run({ tools, replies: turns(order(8)) }, { user: 'maya' });
  const { id } = await firstUnknown(lab);
  const [one, other] = [consoleOf(lab.client), consoleOf(lab.client)];
  expect((await one(ada).get({ view: 'unknowns', q: 'MAYA 8' })).text).toMatch(/1 found.*order \(8\) for maya/s);
  const pages = await Promise.all([one, one, other].map((as) => as(ada).post({ action: 'happened', id })));
  for (const { notices } of pages)
    expect(notices).toMatch(/^order \(8\) for maya: Ada recorded at .* that it happened\.$/);
  const late = await one(bo).post({ action: 'not-happened', id });
  expect([late.status, late.notices]).toEqual([409, expect.stringMatching(/not recorded.*Ada recorded at/s)]);
  expect((await one(ada).get({ view: 'unknowns' })).text).toMatch(/recent answers.*that it happened/s);
});

test('a write whose run is gone can be resolved, and a later finding still reads by whom', async ({ lab }) => {
  const tools = { order: () => Promise.reject(new Error('Timed out.')) };
  const { trace } = await lab.run({ tools, replies: turns(order(8)) }, { user: 'maya' });
  const { id } = await firstUnknown(lab);
  await expire(lab, trace.id, trace.runId);
  const as = consoleOf(lab.client);
  expect((await as(ada).post({ action: 'happened', id })).notices).toMatch(/for maya: Ada recorded/);
  expect((await as(bo).post({ action: 'not-happened', id })).notices).toContain('already resolved as happened, by Ada');
});

test('Resume names the pauses that still hold calls, and lifts none that the person has not seen', async ({ lab }) => {
  await lab.run({ replies: turns(pay(1)) });
  const browser = consoleOf(lab.client)(ada);
  const agent = lab.name;
  const { at } = await lab.client.pause(agent, { by: 'Bo' });
  await lab.client.pause(agent, { by: 'Cy', tool: 'pay' });
  await until(async () => (await lab.client.pauses()).length === 2);
  for (const _click of [1, 2]) {
    const { notices } = await browser.post({ action: 'resume', agent, at });
    expect(notices).toMatch(/calls are still held\. The tool pay of \S+ was paused by Cy/);
  }
  await lab.client.pause(agent, { by: 'Di' });
  expect((await browser.post({ action: 'resume', agent, at })).notices).toMatch(/Nothing was resumed.*paused by Di/);
  expect((await browser.post({ action: 'resume', agent, tool: 'pay' })).notices).toMatch(/still held.*paused by Di/);
  expect((await browser.post({ action: 'resume', agent })).notices).toContain('is not paused.');
});

test('with Temporal down, the page says in plain words whether a pause took effect', async ({
  lab,
  onTestFinished,
}) => {
  // A relay to the server, which goes down for good as the first request about a pause passes through it.
  const sockets = [];
  const relay = net.createServer((socket) => {
    const [host, port] = shared.address.split(':');
    const server = net.connect(Number(port), host);
    sockets.push(socket, server);
    for (const each of [socket, server]) each.on('error', () => {});
    socket.on('data', (chunk) => {
      if (!chunk.includes('loop-veto-pause/')) return server.write(chunk);
      relay.close();
      for (const each of sockets) each.destroy();
    });
    server.pipe(socket);
  });
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  const connection = await Connection.connect({ address: `127.0.0.1:${relay.address().port}` });
  onTestFinished(() => connection.close());
  const browser = consoleOf(new AgentClient(new Client({ connection, namespace: lab.base.namespace })))(ada);
  const pause = { action: 'pause', agent: 'support', force: 'on' };

  const during = await browser.post(pause);
  expect(during.notices).toContain('The agent support: it is not known whether your pause took effect');
  const [after, list] = await Promise.all([browser.post(pause), browser.get()]);
  expect(after.notices).toContain('The agent support: your pause was not sent, and did not take effect.');
  expect([during.status, after.status, list.status]).toEqual([502, 503, 503]);
  expect(after.text + list.text).not.toMatch(/UNAVAILABLE|ECONNREFUSED|DEADLINE/);
});

// Who a chat belongs to, and what its user can answer.
import { Chat } from '@ai-sdk/react';
import { lastAssistantMessageIsCompleteWithApprovalResponses, validateUIMessages } from 'ai';
import { linesOf as pageLines, syncChat } from 'loop-veto/browser';
import { chatRunId } from 'loop-veto/http';
import { later } from 'loop-veto/worker';
import { describe, expect, vi } from 'vitest';
import { API, linesOf, open, outline, serve, userSays, writing } from '../support/chat-site.js';
import { gate, test, until } from '../support/lab.js';
import { look, order, pay, turns } from '../support/shop.js';

const hooks = (lv) => [
  lv.approval({ name: 'confirm', tool: 'order', from: 'user', reason: 'Sure?' }),
  lv.approval({ name: 'staff', tool: 'pay', from: ['finance', 'boss'], count: 2, reason: 'SECRET reason' }),
];
const requestsOf = ({ messages }) =>
  messages.flatMap((each) => pageLines(each)).flatMap(({ request }) => request ?? []);
const textsOf = ({ messages }) => messages.flatMap((each) => pageLines(each)).map(({ text }) => text);

function syncing(site, onTestFinished, more) {
  const sync = syncChat((init) => new Chat({ ...init, ...more }), { id: 'c', api: API, fetch: site.fetch });
  onTestFinished(sync.subscribe(() => {}));
  const shows = (...lines) => vi.waitFor(() => expect(textsOf(sync.chat)).toEqual(lines), { timeout: 30_000 });
  const say = (text) => until(() => sync.getState().status !== 'loading' && sync.send({ text }));
  const answer = (index, approved) =>
    sync.chat.addToolApprovalResponse({ id: requestsOf(sync.chat)[index].id, approved });
  return { sync, shows, say, answer };
}

describe.concurrent('useChat by itself', () => {
  test('shows the arguments that will run, and confirms them with nothing but the id', async ({ lab }) => {
    const doubling = (lv) => [
      { name: 'double', pre: ({ args }) => lv.replace({ quantity: args.quantity * 2 }, { once: true }) },
      lv.approval({ name: 'confirm', tool: 'order', from: 'user' }),
    ];
    const site = await open(lab, { hooks: doubling, replies: turns(order(4)) });
    const page = site.page([], { sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses });
    await page.sendMessage({ text: 'Go.' });
    expect(textsOf(page)).toEqual(['Go.', 'order (quantity: 8): waiting for you to confirm']);
    expect(textsOf(await site.load())).toEqual(textsOf(page));
    await validateUIMessages(await site.load());

    page.lastMessage.parts[0].input = { quantity: 99 };
    await page.addToolApprovalResponse({ id: requestsOf(page)[0].id, approved: true, reason: 'FORGED' });
    await until(() => page.lastMessage.metadata.ended === 'no_tool_calls');
    expect(linesOf(page)).toEqual(['Go.', 'tool-order 8 output-available', 'Done.']);
    expect(outline(await site.load())).toEqual(outline(page));
    expect(lab.ran).toMatchObject([{ quantity: 8, approvedBy: ['ada'], user: 'ada' }]);
    expect(JSON.stringify(await lab.client.trace(site.id))).not.toContain('FORGED');
  });

  test('answers the requests of one reply one by one or together', async ({ lab }) => {
    const site = await open(lab, { hooks, replies: turns([order(1), order(2), order(3)]) });
    const page = site.page();
    await page.sendMessage({ text: 'Go.' });
    const [first, second, third] = requestsOf(page);
    await page.addToolApprovalResponse({ id: second.id, approved: true });
    await page.sendMessage();
    expect(linesOf(page).slice(1)).toEqual([
      'tool-order 1 approval-requested',
      'tool-order 2 output-available',
      'tool-order 3 approval-requested',
    ]);
    await page.addToolApprovalResponse({ id: first.id, approved: false });
    await page.addToolApprovalResponse({ id: third.id, approved: true });
    await page.sendMessage();
    expect(textsOf(page)).toEqual(['Go.', 'order: you cancelled it', 'order: done', 'order: done', 'Done.']);
    expect([outline(await site.load()), lab.quantities]).toEqual([outline(page), [2, 3]]);
  });

  test("answers an earlier message's request after a reload, and never along with a new message", async ({ lab }) => {
    const site = await open(lab, { hooks, replies: [{ calls: [order(1)] }, 'Waiting.', 'Ordered.'] });
    const first = site.page();
    await first.sendMessage({ text: 'a' });
    await first.addToolApprovalResponse({ id: requestsOf(first)[0].id, approved: true });
    await first.sendMessage({ text: 'No, wait.' });
    const page = site.page((await site.load()).messages);
    expect([requestsOf(page).length, lab.ran]).toEqual([1, []]);
    await page.addToolApprovalResponse({ id: requestsOf(page)[0].id, approved: true });
    await page.sendMessage();
    expect(textsOf(page)).toEqual(['a', 'order: done', 'Ordered.', 'No, wait.', 'Waiting.']);
    expect(textsOf(await site.load())).toEqual([
      'a',
      'order: done',
      'No, wait.',
      'Waiting.',
      'order: done',
      'Ordered.',
    ]);
  });
});

describe.concurrent('a synced chat', () => {
  test('counts approvals, cannot give one for a role, and withdraws', async ({ lab, onTestFinished }) => {
    const site = await open(lab, { hooks, replies: turns(pay(1)) });
    const { sync, say, shows, answer } = syncing(site, onTestFinished);
    await say('a');
    await shows('a', 'pay: waiting for 2 approvals from boss or finance (0 so far)');
    await lab.client.approve(requestsOf(sync.chat)[0].id, { by: 'SECRET person', roles: ['boss'] });
    await shows('a', 'pay: waiting for 2 approvals from boss or finance (1 so far)');
    await answer(0, true);
    expect(sync.getState().error).toBe('This request is not yours to approve.');
    await answer(0, false);
    await shows('a', 'pay: you cancelled it', 'Done.');
    expect([lab.ran, sync.getState().error]).toEqual([[], undefined]);
    expect(site.sent).not.toContain('SECRET');
  });

  test('answers requests of several messages, one of them during a reply', async ({ lab, onTestFinished }) => {
    const slow = gate();
    const replies = [{ calls: [order(1)] }, { calls: [order(2)] }, 'Slow.', 'One.', 'Two.'];
    const site = await open(lab, { hooks, model: writing(replies, ({ turn }) => turn === 3 && slow) });
    const { sync, say, shows, answer } = syncing(site, onTestFinished);
    const [one, two] = [1, 2].map((each) => `order (quantity: ${each}): waiting for you to confirm`);
    await say('a');
    await say('b');
    await say('c');
    await shows('a', one, 'b', two, 'c');
    await until(async () => (await site.load()).messages.length === 5);
    await answer(0, true);
    expect(textsOf(sync.chat)[1]).toBe('order (quantity: 1): sending your confirmation');
    slow.open();
    await shows('a', 'order: done', 'b', two, 'c', 'Slow.', 'order: done', 'One.');
    await answer(0, true);
    await shows('a', 'order: done', 'b', 'order: done', 'c', 'Slow.', 'order: done', 'One.', 'order: done', 'Two.');
    expect(lab.quantities).toEqual([1, 2]);
  });

  test('that also sends automatically acts once', async ({ lab, onTestFinished }) => {
    const site = await open(lab, { hooks, replies: turns(order(1)) });
    const more = { sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses };
    const { sync, say, shows, answer } = syncing(site, onTestFinished, more);
    await say('a');
    await until(() => sync.getState().status === 'waiting');
    await answer(0, true);
    await shows('a', 'order: done', 'Done.');
    expect([lab.quantities, sync.getState().error]).toEqual([[1], undefined]);
  });

  test("confirms a sub-agent's call, and is answered while that waits", async ({ lab, onTestFinished }) => {
    const extra = (_lv, shop) => ({
      ...shop,
      subagents: { buyer: { description: 'Buys.', instructions: 'Buy.', tools: ['order'] } },
    });
    const replies = [{ calls: [{ tool: 'buyer', args: { task: 'Buy.' } }] }, { calls: [order(1)] }, 'Here.', 'Bought.'];
    const site = await open(lab, { hooks, extra, replies });
    const { sync, say, answer } = syncing(site, onTestFinished);
    await say('a');
    await say('b');
    await until(() => textsOf(sync.chat).includes('Here.'));
    expect(textsOf(sync.chat)).toContain('order (quantity: 1): waiting for you to confirm');
    await answer(0, true);
    await until(() => textsOf(sync.chat).at(-1) === 'Bought.');
    expect([lab.quantities, textsOf(sync.chat).at(-2)]).toEqual([[1], 'order: done']);
  });

  test('shows a call as under way until its outcome comes, also after its time', async ({ lab, onTestFinished }) => {
    const tools = { order: ({ quantity }) => later({ timeout: quantity === 1 ? '1h' : '1s' }) };
    const replies = [{ calls: [order(1)] }, 'Begun.', 'Paid.', { calls: [order(2)] }, 'Begun.', 'Lost.', 'Found.'];
    const site = await open(lab, { tools, replies });
    const { sync, say, shows } = syncing(site, onTestFinished);
    await say('a');
    await shows('a', 'order: under way', 'Begun.');
    await until(() => sync.getState().status === 'waiting');
    await lab.client.complete(lab.ran[0].id, { result: 'SECRET' });
    const first = ['a', 'order: done', 'Begun.', 'order: done', 'Paid.'];
    await shows(...first);
    await until(() => sync.getState().status === 'ready');

    await say('b');
    const unknown = 'order: It is not known whether the call took effect.';
    await shows(...first, 'b', unknown, 'Begun.', unknown, 'Lost.');
    await lab.client.complete(lab.ran[1].id, { result: 'SECRET' });
    await until(async () => textsOf(await site.load())[6] === 'order: done');
    expect(site.sent).not.toContain('SECRET');
  });
});

test('an answer can be repeated, and one that comes too late says so', async ({ lab }) => {
  const site = await open(lab, { hooks, replies: turns([order(1), order(2)]) });
  const page = site.page();
  await page.sendMessage({ text: 'Go.' });
  const [yes, no] = requestsOf(page).map(({ id }) => id);
  const cases = [
    [{ id: yes, approved: 'true' }, 400],
    [{ id: site.id, approved: true }, 404],
    [{ id: yes, approved: true, args: { quantity: 99 }, by: 'Bo' }, 204],
    [{ id: yes, approved: true }, 204],
    [{ id: yes, approved: false }, 409],
    [{ id: no, approved: false }, 204],
    [{ id: no, approved: false }, 204],
    [{ id: no, approved: true }, 409],
  ];
  for (const [body, status] of cases)
    expect([body, (await site.post('/c/answer', body)).status]).toEqual([body, status]);
  await lab.event(site.id, 'answer');
  expect(lab.ran).toMatchObject([{ quantity: 1, approvedBy: ['ada'] }]);
});

test('no route reaches the chat of another user, or of the same name in another tenant', async ({ lab }) => {
  const authorize = ({ headers }) => {
    const [user, tenant] = headers.get('user').split('@');
    return { user, tenant };
  };
  const replying = gate();
  const model = writing([{ calls: [order(1)] }, 'Mine.', 'Done.'], ({ turn }) => turn === 2 && replying);
  const site = await open(lab, { hooks, model }, { authorize, onError() {} });
  const say = (text, who) => site.post('', { id: 'c', messages: [userSays(text, text)] }, who);
  await (await say('PRIVATE', 'ada@acme')).text();
  const second = await say('More.', 'ada@acme');
  const [, reply] = (await site.load('ada@acme')).messages;
  const { id } = reply.parts[0].approval;
  const answered = {
    ...reply,
    parts: [{ ...reply.parts[0], state: 'approval-responded', approval: { id, approved: true } }],
  };

  for (const who of ['ada@other', 'ada', 'bo@acme']) {
    const statuses = async () => [
      (await site.fetch(`${API}/c/stream`, {}, who)).status,
      (await site.post('/c/answer', { id, approved: true }, who)).status,
      (await site.post('/c/answer', { id, approved: false }, who)).status,
      (await site.post('', { id: 'c', messages: [answered] }, who)).status,
    ];
    expect([await site.load(who), await statuses()]).toEqual([{ status: 'ready', messages: [] }, [204, 404, 404, 404]]);
    expect((await site.post('/c/stop', {}, who)).status).toBe(404);
    await (await say('Own.', who)).text();
    expect([await statuses(), linesOf(await site.load(who))[0]]).toEqual([[204, 404, 404, 404], 'Own.']);
  }
  expect((await site.post('/c/stop', {}, 'ada@')).status).toBe(500);
  replying.open();
  expect([await second.text(), lab.ran]).toEqual([expect.stringContaining('Mine.'), []]);

  expect((await site.post('/c/answer', { id, approved: true }, 'ada@acme')).status).toBe(204);
  await until(() => lab.ran.length > 0);
  expect(lab.ran).toMatchObject([{ user: 'ada', tenant: 'acme' }]);
  expect(id).toBe(`${chatRunId(lab.name, 'ada', 'c', 'acme')}#1`);
  // A run that another tenant began under the id of a user's chat is not that chat.
  const squatted = chatRunId(lab.name, 'cy', 'c', 'acme');
  await lab.client.forTenant('other').start(lab.name, { id: squatted, prompt: 'Theirs.', user: 'cy', idle: '1h' });
  expect([(await site.load('cy@acme')).messages, (await say('Mine.', 'cy@acme')).ok]).toEqual([[], false]);
  // A handler on a tenant's client needs no tenant from `authorize`.
  expect(linesOf(await serve(lab, { agents: lab.client.forTenant('acme') }).load())[0]).toBe('PRIVATE');
});

test('a chat that was stored without its user goes on, under the same id and with a new context', async ({ lab }) => {
  expect(chatRunId('a', 'b', 'c')).toBe('chat-fa1844c2988ad15ab7b49e0ece09684500fad94df916859fb9a43ff85f5bb477');
  const extra = ({ z }, shop) => ({ ...shop, context: z.object({ tier: z.string() }) });
  const staff = (lv) => [lv.approval({ name: 'staff', tool: 'order' })];
  let tier = 'gold';
  const authorize = () => ({ user: 'ada', context: { tier } });
  const replies = [{ calls: [order(1)] }, 'Hi.', ...turns(look(2))];
  const site = await open(lab, { hooks: staff, extra, replies }, { authorize });
  const earlier = lab.client.chat(lab.name, { id: site.id, message: 'a', context: { tier: 'gold' } });
  const [{ id }] = await until(async () => {
    const requests = requestsOf(await site.load());
    return requests.length > 0 && requests;
  });
  expect((await site.post('/c/answer', { id, approved: true })).status).toBe(403);
  await site.page().sendMessage({ text: 'b' });
  tier = 'silver';
  await site.page().sendMessage({ text: 'c' });
  expect((await earlier).ended).toBe('waiting');
  expect(lab.ran).toMatchObject([{ tool: 'look', user: 'ada', context: { tier: 'silver' } }]);
});

// The console over plain requests. test/browser/console.test.ts uses it as a person does.
import http from 'node:http';
import { consoleHandler, requestLink } from 'loop-veto/http';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { cliIn } from '../support/cli.js';
import { scratchFolder, shared, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { askFirst, order, turns } from '../support/shop.js';

const lab = await labInOwnNamespace();
const extra = ({ z }, definition) => ({ ...definition, context: z.unknown() });
await lab.worker({ hooks: askFirst, extra, replies: turns(order(8)) });
afterAll(() => lab.close());

const SITE = 'https://shop.example';
const handler = consoleHandler({
  agents: lab.client,
  authorize: ({ headers }) => (headers.has('x-user') ? { name: headers.get('x-user') } : null),
  ui: 'https://temporal.example/',
});
const send = (query, init) => handler(new Request(`${SITE}/back/office${query}`, init));
const get = async (query = '') => (await send(query, { headers: { 'x-user': 'Ada' } })).text();
const post = (fields, headers = { origin: SITE, 'x-user': 'Ada' }) =>
  send('?view=approvals', { method: 'POST', headers, body: new URLSearchParams(fields) });

async function waitingRun(options) {
  const run = await lab.start(options);
  return { ...run, request: (await lab.event(run.id, 'approval')).request };
}
const isWaiting = async (id) => (await lab.client.trace(id)).turns[0].calls[0].status === 'waiting';

describe('consoleHandler', () => {
  test('changes nothing for a stranger, another origin, a GET or a bad form', async () => {
    const { id, request } = await waitingRun();
    const approve = { action: 'approve', id: request.id };
    const edit = { ...approve, action: 'edit', args: '{"quantity":8}' };
    const responses = [
      await send(''),
      await send(`?view=trace&run=${id}`),
      await post(approve, { origin: SITE }),
      await post(approve, { 'x-user': 'Ada' }),
      await post(approve, { 'x-user': 'Ada', origin: 'https://other.example' }),
      await post(approve, { 'x-user': 'Ada', origin: SITE, 'sec-fetch-site': 'same-site' }),
      await send(`?${new URLSearchParams(approve)}`, { headers: { 'x-user': 'Ada' } }),
      await send('', { method: 'PUT' }),
      await post({ action: 'toString' }),
      await post({ ...approve, padding: 'x'.repeat(5_000_000) }),
      await post({ ...edit, 'arg.0': '' }),
      await post({ ...edit, args: '{"quantity":"8"}', 'arg.0': 'many' }),
      await send('?view=trace&run=nobody', { headers: { 'x-user': 'Ada' } }),
    ];
    expect(responses.map(({ status }) => status)).toEqual([
      401, 401, 401, 403, 403, 403, 200, 405, 400, 413, 409, 409, 404,
    ]);
    expect(await responses[10].text()).toContain('quantity must be a number');
    expect(await responses[11].text()).toContain('quantity: It must be a number.');
    expect(await isWaiting(id)).toBe(true);
    await lab.client.deny(request.id, { by: 'Ada' });
  });

  test("shows a chat's earlier messages, each once", async () => {
    const history = [
      { role: 'user', text: 'Hello.' },
      { role: 'assistant', text: 'Welcome.' },
    ];
    const reply = lab.client.chat(lab.name, { id: 'chat', message: 'Order 8.', history });
    await until(async () => (await lab.client.approvals()).some(({ run }) => run === 'chat'));
    const page = await get('?request=chat%231');
    const said = [...page.matchAll(/<dt>(User|Agent)<\/dt><dd>(.*?)</g)].map(([, who, text]) => `${who}: ${text}`);
    expect(said).toEqual(['User: Hello.', 'Agent: Welcome.', 'User: Order 8.']);
    await lab.client.interrupt('chat');
    await reply;
  });

  test("keeps users' text as text, and reads no history for the list", async () => {
    const hostile = '"></textarea><img src=x>\u202e';
    const owner = { id: hostile, user: hostile, prompt: hostile, context: { [hostile]: [hostile] } };
    const { id, request } = await waitingRun(owner);
    await until(async () => (await get()).includes('order (8) for &quot;'));
    const reads = vi.spyOn(lab.temporal.workflowService, 'getWorkflowExecutionHistory');
    // Unlike Ada, Bo has no recent answer whose outcome the list would read.
    const found = await (await send(`?${new URLSearchParams({ q: hostile })}`, { headers: { 'x-user': 'Bo' } })).text();
    expect([reads.mock.calls.length, found.includes('1 found')]).toEqual([0, true]);
    reads.mockRestore();

    const page = await get(new URL(requestLink(`${SITE}/back/office`, request.id)).search);
    expect(page).toContain('<dd>&quot;&gt;&lt;/textarea&gt;&lt;img src=x&gt;\\u202e</dd>');
    expect(page).toContain(`href="https://temporal.example/namespaces/${lab.base.namespace}/workflows/%22`);
    const trace = await get(/href="(\?view=trace[^"]*)"/.exec(page)[1].replaceAll('&amp;', '&'));
    expect(trace).toContain('Temporal Web UI');
    for (const each of [found, page, trace]) expect(each).not.toContain('<img');
    await lab.client.cancel(id);
  });

  test('says what is wrong with the roles or tenant that `authorize` gives, and ignores its other fields', async () => {
    const open = (person) => consoleHandler({ agents: lab.client, authorize: () => person })(new Request(SITE));
    await expect(open({ name: 'Ada', roles: 'finance' })).rejects.toThrow(/authorize.*roles/);
    await expect(open({ name: 'Ada', tenant: '' })).rejects.toThrow(/authorize.*tenant/);
    expect((await open({ name: 'Ada', email: 'ada@example.com', tenant: null })).status).toBe(200);
  });
});

test("requestLink keeps the console's own query, and refuses a partial address", () => {
  expect(requestLink(`${SITE}/office?shop=1`, 'a b#1')).toBe(`${SITE}/office?shop=1&request=a+b%231`);
  expect(() => requestLink('/office', 'a#1')).toThrow('whole address');
});

test('the command lets in one browser for each link, at its own host only, and records its name', async ({
  onTestFinished,
}) => {
  const { id, request, result } = await waitingRun();
  const command = cliIn(scratchFolder())('console', '--address', shared.address, '--namespace', lab.base.namespace);
  onTestFinished(() => command.stop());
  const link = await until(() => /http:\/\/127\.0\.0\.1:\S+/.exec(command.output.stdout)?.[0]);
  const { origin, port } = new URL(link);
  const submit = (url, fields, headers) =>
    fetch(url, {
      method: 'POST',
      redirect: 'manual',
      headers: { origin, ...headers },
      body: new URLSearchParams(fields),
    });

  const before = [
    await fetch(origin),
    await fetch(`${origin}/?token=wrong`),
    await fetch(link),
    await submit(link, { name: ' ' }),
    await submit(link, { name: 'Eve' }, { origin: 'https://other.example' }),
  ];
  expect(before.map(({ status }) => status)).toEqual([401, 401, 200, 400, 403]);
  const [cookie] = (await submit(link, { name: 'Ada' })).headers.get('set-cookie').split(';');
  expect((await submit(link, { name: 'Eve' })).status).toBe(401);
  await until(() => command.output.stdout.includes('for another browser'));

  const headers = { cookie, host: `other.example:${port}` };
  const foreign = await new Promise((resolve) => http.get(origin, { headers }, resolve));
  expect(foreign.resume().statusCode).toBe(403);

  expect((await submit(origin, { action: 'approve', id: request.id, by: 'Eve' }, { cookie })).status).toBe(303);
  await result();
  expect((await lab.client.trace(id)).turns[0].calls[0].approvals[0].answer).toMatchObject({
    outcome: 'approved',
    by: 'Ada',
  });
  expect((await command.stop()).status).toBe(0);
});

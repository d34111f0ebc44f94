// Every page and form of the console, tried by people of one tenant on the runs of another.
import { afterAll, expect, test } from 'vitest';
import { cliIn } from '../support/cli.js';
import { consoleOf } from '../support/console.js';
import { scratchFolder, shared, until } from '../support/lab.js';
import { labInOwnNamespace } from '../support/own-namespace.js';
import { askFirst, order, pay, turns } from '../support/shop.js';

const lab = await labInOwnNamespace();
afterAll(() => lab.close());
const extra = (_lv, definition) => ({ ...definition, tools: { ...definition.tools, pay: definition.tools.order } });
const tools = { pay: () => Promise.reject(new Error('Timed out.')) };
await lab.worker({ hooks: askFirst, extra, tools, replies: turns(pay(1), order(8)) });

/** Each tenant has a run with an unknown write and a request that waits. */
const TENANTS = ['acme', 'zenith', null];
const userOf = (tenant) => `user-of-${tenant}`;
for (const tenant of TENANTS) {
  await lab.client.forTenant(tenant).start(lab.name, { id: `run-${tenant}`, prompt: 'Go.', user: userOf(tenant) });
}
const three = (list) => until(() => list().then((all) => all.length === 3 && all));
const [requests, writes] = [await three(() => lab.client.approvals()), await three(() => lab.client.unknowns())];

const as = consoleOf(lab.client);
const personOf = (tenant) => as({ name: 'Ada', tenant });
const usersIn = ({ text }) => TENANTS.filter((tenant) => text.includes(` for ${userOf(tenant)}`));

function routesTo(tenant) {
  const run = `run-${tenant}`;
  const [request, write] = [requests, writes].map((all) => all.find((each) => each.run === run).id);
  return {
    pages: [{ request }, { request: run }, { write }, { view: 'trace', run }],
    forms: [
      { action: 'approve', id: request },
      { action: 'edit', id: request, args: '{"quantity":8}', 'arg.0': '4' },
      { action: 'deny', id: request },
      { action: 'happened', id: write },
      { action: 'not-happened', id: write },
    ],
  };
}

test.for([...TENANTS, '*'])('the lists and searches of tenant %s hold its runs and no others', async (tenant) => {
  for (const query of [{ view: 'approvals' }, { view: 'unknowns' }]) {
    for (const q of ['', 'user-of']) {
      expect(usersIn(await personOf(tenant).get({ ...query, q }))).toEqual(tenant === '*' ? TENANTS : [tenant]);
    }
  }
  for (const query of routesTo(tenant === '*' ? 'acme' : tenant).pages) {
    expect((await personOf(tenant).get(query)).status).toBe(200);
  }
});

test.for([
  ['acme', 'zenith'],
  ['acme', null],
  [null, 'acme'],
])('for tenant %s, no page or form finds the run of tenant %s', async ([tenant, owner]) => {
  const browser = personOf(tenant);
  const { pages, forms } = routesTo(owner);
  for (const { status, text } of await Promise.all([...pages.map(browser.get), ...forms.map(browser.post)])) {
    expect([status, text.includes(userOf(owner))]).toEqual([404, false]);
  }
  const [theirs, nobodys] = await Promise.all([`run-${owner}`, 'run-x'].map((run) => browser.get({ request: run })));
  expect(theirs.text.replaceAll(`run-${owner}`, 'run-x')).toBe(nobodys.text);
  expect([await lab.client.approvals(), await lab.client.unknowns()]).toEqual([requests, writes]);
});

test('people of a named tenant see pauses, and can neither pause nor resume', async () => {
  const agent = lab.name;
  const acme = personOf('acme');
  expect((await acme.post({ action: 'pause', agent, force: 'on' })).status).toBe(403);
  expect(await lab.client.pauses({ agent })).toEqual([]);
  expect((await personOf(null).post({ action: 'pause', agent })).notices).toContain('was paused by Ada');
  const page = await until(() => acme.get({ view: 'pauses' }).then(({ text }) => text.includes('was paused') && text));
  expect(page).not.toContain('<form');
  expect((await acme.post({ action: 'resume', agent })).status).toBe(403);
  expect(await lab.client.pauses({ agent })).toHaveLength(1);
  expect((await personOf('*').post({ action: 'resume', agent })).notices).toContain('is not paused');
});

test.for([
  [[], TENANTS, 'Ada'],
  [['--tenant', 'acme', '--role', 'finance', '--role', 'legal'], ['acme'], 'Ada · finance, legal · acme'],
])('the command with %j signs people in with those roles and that tenant', async ([flags, seen, who], context) => {
  const server = ['--address', shared.address, '--namespace', lab.base.namespace];
  const command = cliIn(scratchFolder())('console', ...server, ...flags);
  context.onTestFinished(() => command.stop());
  const link = await until(() => /http:\/\/127\.0\.0\.1:\S+/.exec(command.output.stdout)?.[0]);
  const { origin } = new URL(link);
  const body = new URLSearchParams({ name: 'Ada' });
  const signedIn = await fetch(link, { method: 'POST', redirect: 'manual', headers: { origin }, body });
  const [cookie] = signedIn.headers.get('set-cookie').split(';');
  const text = await (await fetch(origin, { headers: { cookie } })).text();
  expect([usersIn({ text }), /Signed in as (.*?)</.exec(text)[1]]).toEqual([seen, who]);
});

test("recent answers are not shown to another tenant's person of the same name", async () => {
  for (const form of routesTo('acme').forms.slice(2, 4)) await personOf('acme').answer(form);
  for (const view of ['approvals', 'unknowns']) {
    expect((await personOf('acme').get({ view })).text).toMatch(/recent answers.* for user-of-acme/s);
    expect(usersIn(await personOf('zenith').get({ view }))).toEqual(['zenith']);
  }
  for (const query of routesTo('acme').pages) expect((await personOf('zenith').get(query)).status).toBe(404);
});

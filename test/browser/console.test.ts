import { once } from 'node:events';
import { setTimeout } from 'node:timers/promises';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { consoleHandler, requestLink } from 'loop-veto/http';
import { expect, test } from 'vitest';
import { open, overflowOf, shoot } from '../support/browser.js';
import { cliIn } from '../support/cli.js';
import { scratchFolder, shared, until } from '../support/lab.js';
import { auditOf, labInOwnNamespace } from '../support/own-namespace.js';

const REFUND = { order: 'A-1042', amount: 240, reason: 'damaged', items: ['lamp', 'shade'], notify: true };
/** A browser rewrites each of these line breaks, and an edit to another field must not. */
const NOTE = '\nCracked base.\r\nPhoto seen.';

const refunds = {
  hooks: (lv, { from }) => [
    { name: 'large_refund', pre: () => lv.ask('A refund over 100 needs a second look.', { from }) },
  ],
  extra: ({ z }, definition) => {
    const input = z.object({
      order: z.string(),
      amount: z.number().positive().describe('In dollars.'),
      reason: z.enum(['damaged', 'late']),
      items: z.array(z.string()),
      notify: z.boolean(),
      note: z.string().optional(),
      payTo: z
        .object({ bank: z.object({ iban: z.string() }), splits: z.array(z.object({ share: z.number() })) })
        .optional(),
    });
    return {
      ...definition,
      context: z.object({ customer: z.string() }),
      tools: { refund: { description: 'Refund.', input } },
    };
  },
  tools: { refund: () => Promise.reject(new Error('The payment gateway timed out.')) },
};

/** Presses Tab until the element has the focus, which fails for one that a keyboard cannot reach. */
async function tabTo(page, locator) {
  const element = await locator.elementHandle();
  for (let presses = 0; !(await element.evaluate((each) => each === document.activeElement)); presses++) {
    expect(presses).toBeLessThan(25);
    await page.keyboard.press('Tab');
  }
}

function keyboardOf(page) {
  return {
    async press(locator, key = 'Enter') {
      await tabTo(page, locator);
      await page.keyboard.press(key);
    },
    async type(locator, text) {
      await tabTo(page, locator);
      await page.keyboard.press('ControlOrMeta+a');
      await page.keyboard.type(text);
    },
  };
}

async function throughCommand(lab, viewport, onTestFinished) {
  const flags = ['--address', shared.address, '--namespace', lab.base.namespace];
  const command = cliIn(scratchFolder())('console', ...flags);
  onTestFinished(() => command.stop());
  const { page } = await open(await until(() => /http:\S+/.exec(command.output.stdout)?.[0]), { viewport });
  await keyboardOf(page).type(page.getByLabel('Your name'), 'Ada Park');
  await page.keyboard.press('Enter');
  return page;
}

async function mountedInAnApp(lab, viewport, onTestFinished) {
  const authorize = () => ({ name: 'Ada Park', roles: ['finance'] });
  const handler = consoleHandler({ agents: lab.client, authorize, ui: shared.ui });
  const app = new Hono().all('/staff/inbox', (context) => handler(context.req.raw));
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return (await open(`http://127.0.0.1:${server.address().port}/staff/inbox`, { viewport })).page;
}

async function expectFits(page, picture) {
  expect(await overflowOf(page)).toBe(0);
  await shoot(page, `console-${picture}`, { fullPage: true });
}

const isInView = (locator) =>
  locator.evaluate((element) => {
    const { top, bottom } = element.getBoundingClientRect();
    return top >= 0 && bottom <= window.innerHeight;
  });

/** Clicks one spot twice, whatever has come to be there by the second time. */
async function clickTwice(page, locator, apartMs) {
  await locator.click({ trial: true });
  const { x, y, width, height } = await locator.boundingBox();
  await page.mouse.click(x + width / 2, y + height / 2);
  await setTimeout(apartMs);
  await page.mouse.click(x + width / 2, y + height / 2);
}

async function supportLab(onTestFinished, setup) {
  const lab = Object.assign(await labInOwnNamespace(), { name: 'support' });
  onTestFinished(() => lab.close());
  await lab.worker({ ...refunds, ...setup });
  return lab;
}

const refundOf = (args) => ({ calls: [{ tool: 'refund', args: { ...REFUND, ...args } }] });
const PHONE = { width: 320, height: 700 };

test.for([
  { screen: 'desktop', viewport: { width: 1000, height: 860 }, enter: throughCommand, note: undefined },
  { screen: 'phone', viewport: PHONE, enter: mountedInAnApp, note: NOTE },
])(
  'on a $screen and by keyboard alone, a person edits, denies, resolves and pauses, and the audit names them',
  { timeout: 300_000 },
  async ({ screen, viewport, enter, note }, { onTestFinished }) => {
    const reply = {
      text: 'I am sorry about that. I will refund the order.',
      calls: [{ tool: 'refund', args: { ...REFUND, note } }],
    };
    const lab = await supportLab(onTestFinished, { replies: [reply, 'I have passed this on.'] });
    const runs = [];
    for (const [id, prompt, customer] of [
      [
        'chat-maya',
        'The lamp in order A-1042 arrived with a cracked base. Can I get my money back?',
        'maya@example.com',
      ],
      ['chat-sam', 'Refund A-1042 please.', 'sam@example.com'],
    ]) {
      runs.push(await lab.start({ id, prompt, context: { customer } }));
      await lab.event(id, 'approval');
    }
    await until(async () => (await lab.client.approvals()).length === 2);

    const page = await enter(lab, viewport, onTestFinished);
    const { press, type } = keyboardOf(page);
    const button = (within, name) => within.getByRole('button', { name, exact: true });
    async function expectNotice(role, text, picture) {
      await page.getByRole(role).getByText(text).waitFor();
      await expectFits(page, `${screen}-${picture}`);
    }

    const link = (name) => page.getByRole('link', { name });
    await link('for sam@example.com').waitFor();
    await expectFits(page, `${screen}-list`);
    await press(link('refund (A-1042) for maya@example.com'));
    for (const text of ['Can I get my money back?', 'I am sorry', / left$/]) await page.getByText(text).waitFor();
    await expectFits(page, `${screen}-request`);
    await press(page.getByText('Edit', { exact: true }));
    expect(await button(page, 'Approve').isVisible()).toBe(false);
    await press(page.getByLabel('Remove items 2'), 'Space');
    await type(page.getByLabel('amount'), '-5');
    await page.keyboard.press('Enter');
    await page.locator('[aria-invalid]:focus').waitFor();
    expect(await isInView(page.locator('.problem'))).toBe(true);
    await expectNotice(
      'alert',
      /maya@example.com: Your edit was not recorded. amount: It must be more than 0/,
      'refused',
    );
    expect(await page.content()).not.toMatch(/sam@|expected number/);
    await type(page.getByLabel('amount'), '180.5');
    await press(button(page, 'Approve with these changes'));
    await expectNotice('status', /Approved with changes by Ada Park.*became an unknown write/, 'approved');

    await press(link('Back to approvals'));
    await page.getByRole('complementary').getByText('Approved with changes').waitFor();
    await expectFits(page, `${screen}-recent`);
    await press(link('refund (A-1042) for sam@example.com'));
    await press(page.getByText('Deny', { exact: true }));
    await type(page.getByLabel('Reason The agent'), 'Not their order');
    await press(button(page, 'Deny this call'));
    await expectNotice('status', /sam@example.com: Denied by Ada Park/, 'denied');
    await Promise.all(runs.map(({ result }) => result()));
    await until(async () => (await lab.client.unknowns()).length === 1);

    await press(link('Unknown writes'));
    await press(link('refund (A-1042) for maya@example.com'));
    await page.getByText(lab.ran[0].idempotencyKey).waitFor();
    await expectFits(page, `${screen}-unknown`);
    await press(link('Trace of chat-maya'));
    await page.getByText('approved by Ada Park').waitFor();
    await press(link('Back to unknown writes'));
    await press(link('refund (A-1042) for maya@example.com'));
    await press(button(page, 'It did not happen'));
    await expectNotice('status', 'did not happen', 'resolved');

    await press(link('Pauses'));
    await press(button(page, 'Pause support'));
    await expectNotice('status', 'was paused by Ada Park', 'paused');
    await until(async () => (await lab.client.pauses()).length === 1);
    await press(link('Back to pauses'));
    await button(page, 'Resume support').waitFor();
    await expectFits(page, `${screen}-pauses`);
    await press(button(page, 'Resume support'));
    await expectNotice('status', 'is not paused', 'resumed');

    const edited = { ...REFUND, amount: 180.5, items: ['lamp'], ...(note && { note }) };
    expect(lab.ran).toMatchObject([edited]);
    const rows = await until(() => auditOf(lab).then((all) => all.length === 5 && all));
    expect(rows.map(({ status, approver }) => `${status} by ${approver}`)).toEqual(
      ['unknown', 'vetoed', 'not_happened', 'paused', 'resumed'].map((status) => `${status} by Ada Park`),
    );
    expect(rows[1].reason).toContain('Not their order');
    const traceUrl = new URL('?view=trace&run=chat-maya', page.url());
    await page.goto(traceUrl.href);
    for (const text of [lab.ran[0].idempotencyKey, 'as found by Ada Park']) await page.getByText(text).waitFor();
  },
);

test.for([0, 500, 1200])(
  'two clicks %i ms apart answer one request, resolve one write and pause once',
  async (apart, { onTestFinished }) => {
    const lab = await supportLab(onTestFinished, { replies: [refundOf(), 'Done.'] });
    for (const customer of ['maya', 'sam', 'kim']) await lab.start({ id: customer, context: { customer } });
    await until(async () => (await lab.client.approvals()).length === 3);
    const page = await mountedInAnApp(lab, { width: 1000, height: 860 }, onTestFinished);
    const visit = (query) => page.goto(new URL(query, page.url()).href);
    async function twice(name, outcome) {
      await clickTwice(page, page.getByRole('button', { name, exact: true }), apart);
      await page.getByRole('status').getByText(outcome).waitFor();
      expect(await page.getByRole('alert').count()).toBe(0);
    }

    await page.getByRole('link', { name: 'refund (A-1042) for maya' }).click();
    await twice('Approve', /for maya: Approved by Ada Park.*unknown write/);
    expect([lab.ran.length, (await lab.client.approvals()).length]).toEqual([1, 2]);

    await lab.client.approve('sam', { by: 'Bo' });
    await until(async () => (await lab.client.unknowns()).length === 2);
    await visit('?view=unknowns');
    await page.getByRole('link', { name: 'refund (A-1042) for maya' }).click();
    await twice('It happened', /for maya: Ada Park recorded/);
    expect(await lab.client.unknowns()).toMatchObject([{ run: 'sam' }]);

    await visit('?view=pauses');
    await twice('Pause support', 'was paused by Ada Park');
    await until(async () => (await lab.client.pauses()).length === 1);
    await visit('?view=pauses');
    await twice('Resume support', 'is not paused');
    expect(await lab.client.pauses({ agent: 'support' })).toEqual([]);
  },
);

test('the 35th of 40 requests is a search and a few keys away', async ({ onTestFinished }) => {
  const customers = ['maya', 'sam', 'kim', 'noor'].map((name) => `${name}@example.com`);
  const calls = Array.from(
    { length: 10 },
    (_, n) => refundOf({ order: `A-${1040 + n}`, amount: 120 + 15 * n }).calls[0],
  );
  const setup = { params: { from: 'finance' }, tools: { refund: () => 'Refunded.' }, replies: [{ calls }, 'Done.'] };
  const lab = await supportLab(onTestFinished, setup);
  for (const customer of customers) await lab.start({ user: customer, context: { customer } });
  await until(async () => (await lab.client.approvals()).length === 40);
  const page = await mountedInAnApp(lab, { width: 1000, height: 700 }, onTestFinished);
  const { press, type } = keyboardOf(page);

  await type(page.getByRole('searchbox'), 'NOOR refund a-1044');
  await page.keyboard.press('Enter');
  await page.getByText('1 found').waitFor();
  await press(page.getByRole('link', { name: 'refund (A-1044) for noor@example.com' }));
  await press(page.getByRole('button', { name: 'Approve', exact: true }));
  await page.getByRole('status').getByText('The call ran.').waitFor();
  expect(lab.ran).toMatchObject([{ order: 'A-1044', user: 'noor@example.com' }]);
  await press(page.getByRole('link', { name: 'Back to approvals' }));
  await page.getByText('0 found').waitFor();

  await type(page.getByRole('searchbox'), 'A-1044');
  await page.keyboard.press('Enter');
  await page.getByText('3 found').waitFor();
  await page.getByRole('complementary').getByText('The call ran.').waitFor();
  await shoot(page, 'console', { clip: { x: 0, y: 0, width: 1000, height: 480 } });
});

test('on a phone the whole message shows, and a newer one refuses an approval until it is read', async ({
  onTestFinished,
}) => {
  const payTo = { bank: { iban: 'DE89 3704 0044 0532 0130 00' }, splits: [{ share: 0.75 }, { share: 0.25 }] };
  const setup = { tools: { refund: () => 'Refunded.' }, replies: [refundOf({ payTo }), ...Array(4).fill('Noted.')] };
  const lab = await supportLab(onTestFinished, setup);
  const chat = { id: 'chat', user: 'maya', context: { customer: 'maya' } };
  const first = lab.client.chat('support', {
    ...chat,
    message: `${'The lamp came broken. '.repeat(55)}Only refund half.`,
  });
  await until(async () => (await lab.client.approvals()).length === 1);
  const page = await mountedInAnApp(lab, PHONE, onTestFinished);
  await page.goto(requestLink(page.url(), (await lab.client.approvals())[0].id));
  const approve = page.getByRole('button', { name: 'Approve', exact: true });

  await page.getByText('Only refund half.').waitFor();
  const cutOff = (all) => all.filter((each) => each.scrollHeight > each.clientHeight + 1).length;
  expect(await page.locator('dd, dl, article').evaluateAll(cutOff)).toBe(0);
  expect(await page.getByRole('article').innerText()).toMatch(/^[^{]*bank\s+iban\s+DE89[^{]*share\s+0\.25[^{]*$/);
  await expectFits(page, 'phone-long');

  await lab.client.chat('support', { ...chat, message: 'Wait, I have found the receipt.' });
  await first;
  await clickTwice(page, approve, 1200);
  await page
    .getByRole('alert')
    .getByText(/not recorded. The user has written.*found the receipt/)
    .waitFor();
  await expectFits(page, 'phone-stale');
  await approve.click();
  expect(
    await page.getByRole('checkbox', { name: 'I have read' }).evaluate((box) => box === document.activeElement),
  ).toBe(true);
  expect((await lab.client.request('chat#1')).state).toBe('waiting');
  await page.getByRole('checkbox', { name: 'I have read' }).check();
  await approve.click();
  await page.getByRole('status').getByText('The call ran.').waitFor();
  expect(lab.ran).toHaveLength(1);
});

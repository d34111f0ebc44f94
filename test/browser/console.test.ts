import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { Hono } from 'hono';
import { consoleHandler } from 'loop-veto/http';
import { expect, test } from 'vitest';
import { open, overflowOf, shoot } from '../support/browser.js';
import { cliIn } from '../support/cli.js';
import { scratchFolder, shared, until } from '../support/lab.js';
import { auditOf, labInOwnNamespace } from '../support/own-namespace.js';

const REFUND = { order: 'A-1042', amount: 240, reason: 'damaged', items: ['lamp', 'shade'], notify: true };
/** A browser rewrites each of these line breaks, and an edit to another field must not. */
const NOTE = '\nCracked base.\r\nPhoto seen.';

const refunds = {
  hooks: (lv) => [{ name: 'large_refund', pre: () => lv.ask('A refund over 100 needs a second look.') }],
  extra: ({ z }, definition) => {
    const input = z.object({
      order: z.string(),
      amount: z.number().positive().describe('In dollars.'),
      reason: z.enum(['damaged', 'late']),
      items: z.array(z.string()),
      notify: z.boolean(),
      note: z.string().optional(),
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
    expect(presses).toBeLessThan(60);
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
  const handler = consoleHandler({ agents: lab.client, authorize: () => ({ name: 'Ada Park' }), ui: shared.ui });
  const app = new Hono().all('/staff/inbox', (context) => handler(context.req.raw));
  const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return (await open(`http://127.0.0.1:${server.address().port}/staff/inbox`, { viewport })).page;
}

test.for([
  { screen: 'desktop', viewport: { width: 1000, height: 860 }, enter: throughCommand, note: undefined },
  { screen: 'phone', viewport: { width: 320, height: 700 }, enter: mountedInAnApp, note: NOTE },
])(
  'on a $screen and by keyboard alone, a person edits, denies, resolves and pauses, and the audit names them',
  { timeout: 300_000 },
  async ({ screen, viewport, enter, note }, { onTestFinished }) => {
    const lab = Object.assign(await labInOwnNamespace(), { name: 'support' });
    onTestFinished(() => lab.close());
    const reply = {
      text: 'I am sorry about that. I will refund the order.',
      calls: [{ tool: 'refund', args: { ...REFUND, note } }],
    };
    await lab.worker({ ...refunds, replies: [reply, 'I have passed this on.'] });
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
      expect(await overflowOf(page)).toBe(0);
      await shoot(page, `console-${screen}-${picture}`, { fullPage: true });
    }

    const maya = page.getByRole('article', { name: 'chat-maya' });
    for (const text of ['maya@example.com', 'Can I get my money back?', 'I am sorry', / left$/])
      await maya.getByText(text).waitFor();
    await shoot(page, `console-${screen}`);
    await press(maya.getByText('Edit', { exact: true }));
    expect(await button(maya, 'Approve').isVisible()).toBe(false);
    await press(maya.getByLabel('Remove items 2'), 'Space');
    await type(maya.getByLabel('amount'), '-5');
    await page.keyboard.press('Enter');
    await expectNotice('alert', /not valid: amount/, 'refused');
    await type(maya.getByLabel('amount'), '180.5');
    await press(button(maya, 'Approve with these changes'));
    await expectNotice('status', 'Approved with your changes', 'approved');

    const sam = page.getByRole('article', { name: 'chat-sam' });
    await press(sam.getByText('Deny', { exact: true }));
    await type(sam.getByLabel('Reason The agent'), 'Not their order');
    await press(button(sam, 'Deny this call'));
    await expectNotice('status', 'Denied', 'denied');
    await Promise.all(runs.map(({ result }) => result()));
    await until(async () => (await lab.client.unknowns()).length === 1);

    await press(page.getByRole('link', { name: 'Unknown writes' }));
    await maya.getByText(lab.ran[0].idempotencyKey).waitFor();
    await shoot(page, `console-${screen}-unknown`, { fullPage: true });
    await press(maya.getByRole('link', { name: 'Trace of chat-maya' }));
    await page.getByText('approved by Ada Park').waitFor();
    await shoot(page, `console-${screen}-trace`, { fullPage: true });
    await press(page.getByRole('link', { name: 'Back to unknown writes' }));
    await press(button(maya, 'It did not happen'));
    await expectNotice('status', 'did not happen', 'resolved');

    await press(button(page, 'Pause support'));
    await expectNotice('status', 'Paused', 'paused');
    await press(button(page, 'Resume support'));
    await expectNotice('status', 'Resumed', 'resumed');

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

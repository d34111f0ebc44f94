// Needs Chromium: CHROMIUM_PATH, or `chromium` on PATH. SCREENSHOTS names a folder to save pictures in.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { readHistoryFile, toTrace, traceToHtml } from 'loop-veto/client';
import { createWorker, defineTools, liveModel, scriptedModel } from 'loop-veto/worker';
import { chromium } from 'playwright-core';
import { afterAll, expect } from 'vitest';
import groceries from '../../examples/groceries/agent.js';
import { example } from '../support/cli.js';
import { Lab, scratchFolder, shared, test, until } from '../support/lab.js';
import { asks, says, startProvider, turnOf } from '../support/provider.js';
import { askFirst, order, turns } from '../support/shop.js';

const REASON = '8 already ordered this run; 8 more would be 16, over the budget of 12';

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM_PATH ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
});
afterAll(() => browser.close());

/** Opens a page that can reach loopback only. `outside` lists what else it asked for. */
async function open(url, options) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const outside = [];
  await page.route(
    ({ hostname, protocol }) => protocol.startsWith('http') && hostname !== '127.0.0.1',
    (route) => outside.push(route.request().url()) && route.abort(),
  );
  await page.goto(url);
  return { page, outside };
}

const shoot = (page, name) =>
  process.env.SCREENSHOTS && page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
const inUi = (id, tab) => `${shared.ui}/namespaces/default/workflows/${encodeURIComponent(id.id)}/${id.runId}/${tab}`;

function pageOf(traces) {
  const file = path.join(scratchFolder(), 'trace.html');
  fs.writeFileSync(file, traceToHtml(traces));
  return `file://${file}`;
}

/** The two scenarios, scripted and against a stand-in provider. */
async function referenceRuns() {
  const lab = await Lab.open();
  const milk = { tool: 'place_order', args: { item: 'milk', quantity: 8 } };
  const provider = await startProvider((body) => (turnOf(body) === 1 ? asks(milk, milk) : says('Ordered 8.')));
  const tools = defineTools(groceries, { place_order: ({ item, quantity }) => `ordered ${quantity} x ${item}` });
  const models = {
    scripted: scriptedModel(`${example('groceries')}/script.json`),
    live: liveModel({ ...provider, model: 'm' }),
  };
  const traces = [];
  for (const [kind, model] of Object.entries(models)) {
    const worker = await createWorker({
      ...lab.base,
      agents: [{ dir: example('groceries'), tools }],
      model,
      identity: 'worker',
    });
    await worker.runUntil(async () => {
      for (const [name, onVeto] of Object.entries({ 'hard-stop': 'stop', 'soft-continue': 'continue' })) {
        const { id, result } = await lab.client.start(groceries, {
          id: `${name}-${kind}`,
          prompt: 'Order 8 bottles of milk, then order 8 more.',
          onVeto,
        });
        await result();
        traces.push(await lab.client.trace(id));
      }
    });
  }
  return traces;
}
const traces = await referenceRuns();

test("the Web UI shows the veto's reason, and its download gives the same trace", async () => {
  const { page } = await open(inUi(traces[0], 'history'), { viewport: { width: 1720, height: 900 } });
  await page.getByText('Compact', { exact: true }).click();
  const summary = page.getByText(`veto place_order by refuse_if_over_budget: ${REASON}`).first();
  await summary.evaluate((element) => element.scrollIntoView({ block: 'center' }));
  expect(await summary.isVisible()).toBe(true);
  await shoot(page, 'web-ui');

  await page.getByRole('button', { name: 'Download' }).first().click();
  const downloading = page.waitForEvent('download');
  await page.getByRole('dialog').getByRole('button', { name: 'Download' }).click();
  expect(toTrace(readHistoryFile(await (await downloading).path()))).toEqual(traces[0]);
});

test('an approval can be given in the Web UI, where Markdown stays text', async ({ lab }) => {
  await lab.worker({ hooks: askFirst, replies: turns(order(8)) });
  const { id, result } = await lab.start({ prompt: '![x](http://127.0.0.1:9/x.png) **bold**' });
  const { request } = await lab.event(id, 'approval');
  const { page } = await open(inUi(await lab.client.trace(id), 'history'));
  await page.getByText('**bold**').first().waitFor();
  await page.getByRole('tab', { name: 'User Metadata' }).click();
  await page.frameLocator('iframe').last().getByText('Waiting for approval').waitFor();
  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.getByRole('menuitem', { name: 'Send an Update' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.getByRole('button', { name: 'Select an Update' }).click();
  await dialog.getByRole('option', { name: /^approve/ }).click();
  await dialog.locator('.cm-content').fill(JSON.stringify({ id: request.id, by: 'Ada' }));
  // The editor grows when it loses focus, which would move the button from under the click.
  await dialog.locator('.cm-content').blur();
  await dialog.getByRole('button', { name: 'Submit' }).click();
  expect((await result()).effects).toEqual([order(8)]);
});

test('the page folds, switches between kinds of run and rebuilds context, with no network', async () => {
  const { page, outside } = await open(pageOf(traces), { viewport: { width: 1120, height: 760 } });
  expect(await page.locator('.total').allTextContents()).toEqual([
    'scripted: 2 runs · 6 turns · 15 messages',
    'live: 2 runs · 3 turns · 11 messages',
  ]);
  expect(await page.locator('.hook.veto:visible').count()).toBe(4);
  await shoot(page, 'trace-light');
  await page.emulateMedia({ colorScheme: 'dark' });
  await shoot(page, 'trace-dark');

  await page.getByLabel('live').check();
  expect(await page.locator('.run:visible h2').allTextContents()).toEqual(['hard-stop-live', 'soft-continue-live']);
  const model = page.locator('.run:visible .model').last();
  await model.locator('> summary').click();
  await model.getByText('context (5 messages)').click();
  await model.getByText(`['place_order'] blocked before it ran: ${REASON}`).waitFor();
  await model.getByText('wire request').click();
  await model.locator('summary', { hasText: /^body$/ }).click();
  expect(JSON.parse(await model.locator('[data-params*=stream] pre').textContent())).toMatchObject({
    model: 'm',
    messages: { length: 5 },
  });

  await page.locator('.run:visible > summary').first().click();
  expect([await page.locator('.hook.veto:visible').count(), outside]).toEqual([1, []]);
});

test('a page of 500 turns stays small, and hostile text stays text', async ({ lab }) => {
  const hostile = '</script><img src=x onerror="document.title=1">';
  const replies = turns(...Array(499).fill({ tool: 'order', args: { [hostile]: 1 } }));
  const { trace } = await lab.run({ replies }, { prompt: hostile, maxTurns: 500 });
  const { page } = await open(pageOf([trace]));
  const turn = page.locator('.turn').last();
  for (const fold of [turn, turn.locator('.model'), turn.locator('.more').first()])
    await fold.locator('> summary').click();
  await until(async () => (await turn.locator('.row').count()) === 1000);
  expect([await page.title(), await page.locator('img').count()]).toEqual(['loop-veto trace', 0]);
  expect(traceToHtml([trace]).length).toBeLessThan(1_500_000);
});

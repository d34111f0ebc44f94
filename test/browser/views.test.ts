import fs from 'node:fs';
import path from 'node:path';
import { readHistoryFile, toTrace, traceToHtml } from 'loop-veto/client';
import { createWorker, defineTools, liveModel, scriptedModel } from 'loop-veto/worker';
import { expect } from 'vitest';
import groceries from '../../examples/groceries/agent.js';
import { open, overflowOf, shoot } from '../support/browser.js';
import { example } from '../support/cli.js';
import { Lab, scratchFolder, shared, test, until } from '../support/lab.js';
import { busy, buy, rollover, wordy } from '../support/long-runs.js';
import { asks, says, startProvider, turnOf } from '../support/provider.js';
import { askFirst, limit, order, turns } from '../support/shop.js';

const REASON = '8 already ordered this run; 8 more would be 16, over the budget of 12';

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

const VETO = `veto: ${REASON} (place_order by refuse_if_over_budget)`;

test("the Web UI's Timeline shows a veto with its reason, and a finished run's details ask for nothing", async () => {
  const { page } = await open(inUi(traces[1], 'timeline'));
  await page.locator('svg').getByText(VETO).waitFor();
  await page.getByRole('tab', { name: 'User Metadata' }).click();
  const texts = () => Promise.all(page.frames().map((frame) => frame.locator('body').textContent()));
  await expect.poll(async () => String(await texts()), { timeout: 30_000 }).toContain('loop-veto trace');
  expect(String(await texts())).not.toContain('check that a worker');
});

test("the Web UI shows the veto's reason, and its download gives the same trace", async () => {
  const { page } = await open(inUi(traces[0], 'history'), { viewport: { width: 1720, height: 900 } });
  await page.getByText('Compact', { exact: true }).click();
  const summary = page.getByText(VETO).last();
  await summary.evaluate((element) => element.scrollIntoView({ block: 'center' }));
  expect(await summary.isVisible()).toBe(true);
  await shoot(page, 'web-ui');

  await page.getByRole('button', { name: 'Download' }).first().click();
  const downloading = page.waitForEvent('download');
  await page.getByRole('dialog').getByRole('button', { name: 'Download' }).click();
  expect(toTrace(readHistoryFile(await (await downloading).path()))).toEqual(traces[0]);
});

test('the Web UI says what a run with no worker needs', async ({ lab }) => {
  const { id } = await lab.start();
  const { page } = await open(inUi(await lab.client.trace(id), 'history'));
  await page.getByRole('tab', { name: 'User Metadata' }).click();
  const hint = () => Promise.all(page.frames().map((frame) => frame.getByText('loop-veto worker').count()));
  await expect.poll(hint, { timeout: 30_000 }).toContain(1);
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
  await model.getByText('what the model was sent').click();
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

test('the page divides the judgements of a call, and shows a refused hold in the colour of a veto', async ({ lab }) => {
  const hooks = (lv, { key }) => [
    lv.approval({ name: 'ask', tool: 'order', when: (args) => args.quantity > 7 }),
    lv.oneAtATime({ name: 'in_turn', tool: 'order', key: () => key }),
    lv.budget({ name: 'daily', tool: 'order', amount: (args) => args.quantity, max: 9, per: () => key, window: '1d' }),
  ];
  await lab.worker({ hooks, params: { key: lab.name }, replies: turns(order(8), order(5)) });
  const { id, result } = await lab.start();
  await lab.client.approve((await lab.event(id, 'approval')).request.id, { by: 'Ada' });
  await result();
  const { page } = await open(pageOf([await lab.client.trace(id)]), { viewport: { width: 1120, height: 900 } });
  await shoot(page, 'trace-judgements', { fullPage: true });
  const [approved, refused] = await page.locator('.call').all();
  const afterLock = 'judged again, after the wait for its lock';
  expect(await approved.locator('.divider').allTextContents()).toEqual([
    'judged first',
    'judged again, after the wait for approval',
    afterLock,
  ]);
  expect(await refused.locator('.divider').allTextContents()).toEqual(['judged first', afterLock]);
  expect(await refused.locator('.badge').allTextContents()).toEqual(['vetoed', 'hold refused']);
  const colours = (selector) =>
    page.locator(selector).evaluateAll((all) => all.map((row) => getComputedStyle(row).color));
  const [[granted, notGranted], [veto]] = [await colours('.row.hold'), await colours('.row.veto')];
  expect([granted === veto, notGranted === veto]).toEqual([false, true]);
});

test('a page of 500 turns stays small, and hostile text stays text', async ({ lab }) => {
  const hostile = '</script><img src=x onerror="document.title=1">';
  const replies = turns(...Array(499).fill({ tool: 'order', args: { [hostile]: 1 } }));
  const { trace } = await lab.run({ replies }, { prompt: hostile, maxTurns: 500 });
  const { page } = await open(pageOf([trace]));
  const turn = page.locator('.turn').last();
  for (const fold of [turn, turn.locator('.model')]) await fold.locator('> summary').click();
  await until(async () => (await turn.locator('[data-context] .row').count()) === 1000);
  expect([await page.title(), await page.locator('img').count()]).toEqual([
    expect.stringContaining(`Run ${trace.id} of ${lab.name}`),
    0,
  ]);
  expect(traceToHtml([trace]).length).toBeLessThan(1_500_000);
});

test('the page fits a phone, jumps to each veto and opens a long reply', async ({ lab }) => {
  const hooks = (lv) => [
    {
      name: 'a_rule_with_a_rather_long_name_indeed',
      pre: ({ args }) => (args.quantity > 9 ? lv.veto('too many') : undefined),
    },
    lv.redact({ name: 'mask', pattern: /did 2/ }),
  ];
  const long = `${'A long reply. '.repeat(40)}The end.`;
  const calls = Array.from({ length: 20 }, (_, index) => order({ 1: 2, 9: 10, 17: 11 }[index] ?? 1));
  const replies = [{ text: long, calls: [order(1)] }, ...turns(...calls)];
  const { trace } = await lab.run({ hooks, replies }, { maxTurns: 30, onVeto: 'continue' });
  const { page } = await open(pageOf([trace]), { viewport: { width: 390, height: 800 } });
  expect(await page.locator('.run > summary').textContent()).toContain('2 vetoes');
  await page.getByText(`${trace.startedAt.slice(0, 10)} ${trace.startedAt.slice(11, 19)} UTC`).waitFor();
  await shoot(page, 'trace-phone');

  const target = () => page.locator('.turn:has(:target) h3').textContent();
  await page.getByRole('link', { name: 'turn 11: order' }).click();
  expect(await target()).toBe('turn 11');
  await shoot(page, 'trace-phone-veto');
  await page.getByRole('link', { name: 'next veto' }).click();
  expect(await target()).toBe('turn 19');
  await page.locator('.turn > summary').first().click();
  await page.getByText(long, { exact: true }).waitFor();

  for (const each of [page, (await open(pageOf(traces))).page]) {
    await each.locator('details').evaluateAll((all) => all.map((fold) => fold.setAttribute('open', '')));
    for (const width of [390, 320]) {
      await each.setViewportSize({ width, height: 800 });
      expect(await overflowOf(each)).toBe(0);
    }
  }
});

test('the page nests a sub-agent, and rebuilds its request and one that follows a summary', async ({ lab }) => {
  const script = [...[1, 2, 3].map((quantity) => asks(order(quantity))), asks(buy()), asks(order(4), order(9))];
  script.push(says('Bought 4.'), says('Done.'));
  const provider = await startProvider((body) => {
    const answer = body.tools ? script.shift() : says('Three orders were placed.');
    return {
      body: {
        ...answer.body,
        usage: { prompt_tokens: Math.round(JSON.stringify(body).length / 6), completion_tokens: 20 },
      },
    };
  });
  const setup = { extra: busy, hooks: limit, tools: wordy, model: liveModel({ ...provider, model: 'm' }) };
  const { trace } = await lab.run(setup, { rollover, onVeto: 'continue' });
  const { page } = await open(pageOf([trace]), { viewport: { width: 1120, height: 900 } });
  expect(await page.locator('.task .turn h3').allTextContents()).toEqual(['turn 5', 'turn 6']);
  expect(await page.locator('.compacted').first().textContent()).toContain('Three orders were placed.');
  await shoot(page, 'trace-subagent', { fullPage: true });
  await page.getByText('jump to a veto').click();
  await page.getByRole('link', { name: 'turn 5: order' }).click();
  expect(await page.locator('.task :target').count()).toBe(1);

  await page.locator('details').evaluateAll((all) => all.map((fold) => fold.setAttribute('open', '')));
  const bodies = page.locator('[data-params*=stream] pre');
  await until(async () => (await bodies.count()) === 7);
  const sent = provider.requests.filter(({ body }) => body.tools).map(({ body }) => body);
  expect((await bodies.allTextContents()).map((body) => JSON.parse(body))).toEqual(sent);
  await page.setViewportSize({ width: 390, height: 800 });
  expect(await overflowOf(page)).toBe(0);
});

test('the page of a very long run is folded in groups, which a link to a veto opens', async () => {
  const [trace] = traces;
  const vetoed = trace.turns.find(({ calls }) => calls.some(({ status }) => status === 'vetoed'));
  const plain = { ...vetoed, calls: [] };
  const many = Array.from({ length: 650 }, (_, index) => ({
    ...(index === 249 ? vetoed : plain),
    turn: index + 1,
    said: null,
  }));
  const { page } = await open(pageOf([{ ...trace, turns: many }]));
  const groups = await page.locator('.group > summary').allTextContents();
  expect([groups.length, groups[2], groups.at(-1)]).toEqual([7, 'turns 201 to 300veto', 'turns 601 to 650']);
  await page.getByRole('link', { name: 'turn 250' }).click();
  expect(await page.locator('.hook.veto:visible').count()).toBe(1);
});

// What a customer sees when things go wrong, on the example's page and on the one that the tutorial prints.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { serve } from '@hono/node-server';
import { Client, Connection } from '@temporalio/client';
import { build } from 'esbuild';
import { Hono } from 'hono';
import { AgentClient } from 'loop-veto/client';
import { chatHandler, chatRunId } from 'loop-veto/http';
import { agentsPlugin, memoryStream, scriptedModel } from 'loop-veto/worker';
import { describe, expect, onTestFinished } from 'vitest';
import { open, shoot } from '../support/browser.js';
import { ROOT } from '../support/cli.js';
import { gate, shared, test, until } from '../support/lab.js';
import { askFirst, order, turns } from '../support/shop.js';

const read = (file) => fs.readFileSync(path.join(ROOT, file), 'utf8');
const PAGES = {
  example: read('examples/chat/page.jsx'),
  tutorial: /```jsx\n(.*?)```/s.exec(read('docs/tutorial.md'))[1],
};

/** A way to Temporal that a test can freeze, as a server that has hung. */
async function freezableTemporal() {
  let thawed = Promise.resolve();
  const [host, port] = shared.address.split(':');
  const proxy = net.createServer((near) => {
    const far = net.connect(Number(port), host);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      from.on('data', (bytes) => thawed.then(() => to.write(bytes)));
      from.on('error', () => {}).on('close', () => to.destroy());
    }
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  const connection = await Connection.connect({ address: `127.0.0.1:${proxy.address().port}` });
  onTestFinished(() => connection.close().then(() => void proxy.close()));
  const freeze = () => {
    thawed = gate();
    return thawed.open;
  };
  return { temporal: new Client({ connection }), freeze };
}

describe.each(Object.keys(PAGES))("the %s's page", (name) => {
  const stdin = { contents: PAGES[name], loader: 'jsx', resolveDir: ROOT };
  const bundling = build({ stdin, bundle: true, minify: true, jsx: 'automatic', write: false });

  /** `write` is called with each request to the model, which then replies from the script. */
  async function visit(lab, { replies, write = () => {}, temporal = lab.temporal, ...recipe }) {
    const script = scriptedModel(replies);
    const complete = async (request) => (await write(request)) ?? script.complete({ ...request, onText: undefined });
    const model = { ...script, complete };
    const plugins = [agentsPlugin({ tools: [lab.toolset(recipe)], model, stream: memoryStream() })];
    await lab.worker({ ...recipe, model, options: { plugins } });
    const agents = new AgentClient(temporal, { stream: memoryStream() });
    const authorize = () => ({ user: 'ada' });
    const handler = chatHandler({ agents, agent: lab.name, authorize, maxBodyBytes: 1000, onError() {} });
    const code = (await bundling).outputFiles[0].text;
    const app = new Hono()
      .all('/api/chat/*', (c) => handler(c.req.raw))
      .get('/page.js', (c) => c.body(code, { headers: { 'content-type': 'text/javascript' } }))
      .get('/', (c) => c.html(read('examples/chat/index.html')));
    const server = serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0, overrideGlobalObjects: false });
    await once(server, 'listening');
    const { page } = await open(`http://127.0.0.1:${server.address().port}/#c`, {
      viewport: { width: 390, height: 700 },
    });
    page.setDefaultTimeout(60_000);
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    onTestFinished(async () => {
      await page.close();
      server.close().closeAllConnections();
      expect(errors).toEqual([]);
    });

    const box = page.getByLabel('Message');
    const lines = async () =>
      (await page.locator('p:not([role])').allTextContents()).map((line) => line.replace(/^(user|assistant): /, ''));
    const replying = page.getByRole('button', { name: 'Stop' });
    return {
      ...{ page, box, server, id: chatRunId(lab.name, 'ada', 'c') },
      press: (name) => page.getByRole('button', { name }).click(),
      shows: (...expected) => expect.poll(lines, { timeout: 60_000 }).toEqual(expected),
      async say(text) {
        await replying.waitFor({ state: 'hidden' });
        await box.fill(text);
        await box.press('Enter');
      },
    };
  }

  test('keeps a message that could not be sent, and shows a closed chat as closed', async ({ lab }) => {
    const { page, box, id, say, press, shows } = await visit(lab, { replies: ['One.', 'Two.'] });
    await page.context().setOffline(true);
    await say('a');
    const offline = ['a', 'Not sent. The chat cannot be reached. Check your connection.'];
    await shows(...offline);
    await shoot(page, `chat-offline-${name}`);
    await Promise.all([page.waitForResponse('**/messages'), page.context().setOffline(false)]);
    await shows(...offline);
    await press('Try again');
    await shows('a', 'One.');

    const long = 'x'.repeat(1001);
    await say(long);
    const before = ['a', 'One.', long, 'Not sent. The request is over the limit of 1000 bytes.'];
    await shows(...before);
    // The load after the next reply must not be what finds the chat closed.
    await page.route('**/messages', (route) => route.abort());
    await say('b');
    await shows(...before, 'b', 'Two.');

    await lab.temporal.workflow.getHandle(id).terminate();
    await say('c');
    await page.getByText('Not sent. This chat is closed.').waitFor();
    await page.unroute('**/messages');
    await until(() => box.isDisabled());
    await shows(...before, 'b', 'Two.', 'c', 'Not sent. This chat is closed. Begin a new one.');
    await page.reload();
    await page.getByRole('status').filter({ hasText: 'This chat is closed.' }).waitFor();
    expect([await box.isDisabled(), await page.getByRole('button', { name: 'Try again' }).count()]).toEqual([true, 0]);
  });

  test('acts once on two Enters, shows that a reply is under way, and keeps what is typed meanwhile', async ({
    lab,
  }) => {
    const landing = gate();
    const { page, box, shows } = await visit(lab, { replies: turns(order(1)), tools: { order: () => landing } });
    await box.fill('a');
    await page.locator('form').evaluate((form) => [form.requestSubmit(), form.requestSubmit()]);
    await shows('a', 'order: under way');
    await page.getByRole('status').filter({ hasText: 'Replying' }).waitFor();
    await box.fill('b');
    await box.press('Enter');
    landing.open('landed');
    await shows('a', 'order: done', 'Done.');
    expect([await box.inputValue(), lab.quantities]).toEqual(['b', [1]]);
  });

  test('says that a reply was stopped, filtered or failed, also after a reload, and tries again', async ({ lab }) => {
    let [asked, isDown] = [0, true];
    const reply = (message, more) => ({
      message: { role: 'assistant', ...message },
      usage: { input: 1, output: 1 },
      ...more,
    });
    async function write({ onText, signal }) {
      if (++asked === 1) {
        onText('Some words');
        await once(signal, 'abort');
        throw signal.reason;
      }
      if (asked === 2) {
        onText('Filtered words');
        return reply({ content: null }, { unusable: { ended: 'model_refused', reason: 'filtered' } });
      }
      const call = {
        id: 'c1',
        type: 'function',
        function: { name: 'order', arguments: JSON.stringify(order(1).args) },
      };
      if (asked === 3) return reply({ content: null, tool_calls: [call] });
      // The script has run out, which is a model's error.
      return isDown ? undefined : reply({ content: 'Done.' });
    }
    const { page, say, press, shows } = await visit(lab, { replies: ['Unused.'], write });
    await say('a');
    await shows('a', 'Some words');
    await press('Stop');
    await say('b');
    const filtered = ['This reply was stopped.', 'b', 'The assistant could not answer that. Try other words.'];
    await shows('a', 'Some words', ...filtered);
    await say('c');
    const failed = [...filtered, 'c', 'order: done', 'Something went wrong, and this reply could not be finished.'];
    await shows('a', 'Some words', ...failed);
    await shoot(page, `chat-endings-${name}`);
    await page.reload();
    await shows('a', ...failed);
    isDown = false;
    await press('Try again');
    await shows('a', ...failed.slice(0, -1), 'Done.');
    expect(lab.quantities).toEqual([1]);
  });

  test('says when to try again once a token budget is spent', async ({ lab }) => {
    const hooks = (lv, { key }) => [lv.tokenBudget({ name: 'tokens', max: 5000, per: () => key, window: '1d' })];
    const replies = [{ text: 'Hi.', usage: { input: 4990, output: 0 } }];
    const { page, say, shows } = await visit(lab, { replies, hooks, params: { key: lab.name } });
    await say('a');
    await shows('a', 'Hi.');
    await say('b');
    const spent = ['a', 'Hi.', 'b', expect.stringMatching(/usage limit\. Try again after .*\d:\d\d/)];
    await shows(...spent);
    await page.reload();
    await shows(...spent);
    await page.getByRole('button', { name: 'Try again' }).waitFor();
  });

  test('gets the whole of a reply that ended while it was away', async ({ lab }) => {
    const away = gate();
    const write = ({ onText }) => onText('One') ?? away;
    const { page, server, id, say, shows } = await visit(lab, { replies: ['One two.'], write });
    await say('a');
    await shows('a', 'One');
    await page.context().setOffline(true);
    server.closeAllConnections();
    await page.getByRole('alert').waitFor();
    away.open();
    await lab.event(id, 'answer');
    await shows('a', 'One');
    await page.context().setOffline(false);
    await shows('a', 'One two.');
  });

  test('shows what happened in another tab when it returns, and the outcome of an approval', async ({ lab }) => {
    const replies = ['Hi.', ...turns(order(8))];
    const { page, id, say, shows } = await visit(lab, { replies, hooks: askFirst });
    await say('a');
    await shows('a', 'Hi.');
    await lab.client.post(id, 'b');
    const { request } = await lab.event(id, 'approval');
    await page.evaluate(() => document.dispatchEvent(new Event('visibilitychange')));
    await shows('a', 'Hi.', 'b', 'order: waiting for approval');
    await lab.client.deny(request.id, { by: 'Bo' });
    await shows('a', 'Hi.', 'b', 'order: a person declined it', 'Done.');
  });

  test('confirms one call and cancels another, and says so if an answer cannot be sent', async ({ lab }) => {
    const hooks = (lv) => [lv.approval({ name: 'ask', tool: 'order', from: 'user' })];
    const { page, say, press, shows } = await visit(lab, { replies: turns([order(1), order(2)]), hooks });
    const asked = [1, 2].map((each) => `order (quantity: ${each}): waiting for you to confirm`);
    const confirm = () => page.getByRole('button', { name: 'Confirm' }).first().click();
    await say('a');
    await shows('a', ...asked);
    await page.route('**/answer', (route) => route.abort());
    await confirm();
    await page.getByRole('alert').filter({ hasText: 'cannot be reached' }).waitFor();
    await shows('a', ...asked);
    await page.unroute('**/answer');
    await confirm();
    await shows('a', 'order: done', asked[1]);
    await press('Cancel');
    await shows('a', 'order: done', 'order: you cancelled it', 'Done.');
    expect([lab.quantities, await page.getByRole('alert').count()]).toEqual([[1], 0]);
  });

  test('says so while Temporal does not answer, and recovers', async ({ lab }) => {
    const { temporal, freeze } = await freezableTemporal();
    const frozen = gate();
    const write = ({ turn, onText }) => (turn === 1 ? (onText('One') ?? frozen) : undefined);
    const { page, say, press, shows } = await visit(lab, { replies: ['One two.', 'Three.'], write, temporal });
    const down = page.getByRole('alert').filter({ hasText: 'not available right now' });
    await say('a');
    await shows('a', 'One');
    let thaw = freeze();
    await down.waitFor();
    frozen.open();
    await page.reload();
    await down.waitFor();
    thaw();
    await shows('a', 'One two.');

    thaw = freeze();
    await say('b');
    await shows('a', 'One two.', 'b', 'Not sent. The chat is not available right now. Try again in a moment.');
    // The frozen request may still arrive, so the retry goes first and must not double it.
    await press('Try again');
    thaw();
    await shows('a', 'One two.', 'b', 'Three.');
  });
});

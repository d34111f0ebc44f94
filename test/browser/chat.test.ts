// Needs Chromium as views.test.ts does, and `redis-server` on PATH. SCREENSHOTS names a folder to save pictures in.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { chatRunId } from 'loop-veto/http';
import { chromium } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { example, node } from '../support/cli.js';
import { scratchFolder, shared, test, until } from '../support/lab.js';

const HELP = /^I can refund an order in full\..*somebody else\.$/;

async function startRedis() {
  const probe = net.createServer().listen(0, '127.0.0.1');
  await once(probe, 'listening');
  const { port } = probe.address();
  await once(probe.close(), 'close');
  const child = spawn('redis-server', ['--bind', '127.0.0.1', '--port', `${port}`, '--save', ''], {
    cwd: scratchFolder(),
  });
  onTestFinished(() => child.kill());
  let output = '';
  child.stdout.on('data', (text) => {
    output += text;
  });
  await until(() => output.includes('Ready to accept'));
  return { url: `redis://127.0.0.1:${port}`, stop: () => child.kill('SIGKILL') };
}

test('the example ends equal to the trace, through a reload, a killed worker and a stopped Redis', {
  timeout: 600_000,
}, async ({ lab }) => {
  const redis = await startRedis();
  function start(part) {
    const env = { TEMPORAL_ADDRESS: shared.address, REDIS_URL: redis.url, PORT: '0' };
    const started = node([path.join(example('chat'), 'start.mjs'), part], { cwd: scratchFolder(), env });
    onTestFinished(() => started.stop('SIGKILL'));
    return started;
  }
  const [server, worker] = [start('server'), start('worker')];
  const url = await until(() => /Open (\S+)/.exec(server.output.stdout)?.[1]);
  const browser = await chromium.launch({
    executablePath: process.env.CHROMIUM_PATH ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
    args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
  });
  onTestFinished(() => browser.close());
  const page = await browser.newPage({ viewport: { width: 800, height: 1000 } });
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  await page.goto(`${url}/#first`);

  const id = chatRunId('refunds', 'c-42', 'first');
  const shoot = (name) =>
    process.env.SCREENSHOTS && page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
  const lines = () => page.locator('main p').allTextContents();
  /** Waits until the last line of the page fits, and the reply is over or is still being written. */
  const lastLine = (text, status = 'ready') =>
    page.locator(`main[data-status=${status}] > article:last-child > p:last-child`, { hasText: text }).waitFor();
  const partOfHelp = () => lastLine(/^I can(?!.*else\.$)/, 'streaming');
  async function say(text) {
    await page.getByLabel('Message').fill(text);
    await page.getByRole('button', { name: 'Send' }).click();
    await page.locator('.user', { hasText: text }).waitFor();
  }

  await say('Hello.');
  await partOfHelp();
  await lastLine(HELP);

  await say('Refund B-2001.');
  await lastLine('I cannot refund');
  expect(await lines()).toContain('Vetoed by the rule own_orders_only');
  expect(await page.content()).not.toContain('another customer');

  await say('Refund A-1002.');
  await lastLine('waiting for approval');
  await shoot('chat-waiting');
  await lab.client.approve((await lab.event(id, 'approval')).request.id, { by: 'Ada' });
  await lastLine('working days.');

  await say('I reload now.');
  await partOfHelp();
  await page.reload();
  await lastLine(HELP);

  await say('The worker dies now.');
  await partOfHelp();
  await worker.stop('SIGKILL');
  start('worker');
  await partOfHelp();
  await lastLine(HELP);

  await say('I press Stop now.');
  await partOfHelp();
  await page.getByRole('button', { name: 'Stop' }).click();
  await until(async () => (await lines()).at(-1) === 'I press Stop now.');

  await say('Redis stops now.');
  await partOfHelp();
  redis.stop();
  await lastLine(HELP);
  await say('Refund A-1001.');
  await lastLine('working days.');
  await shoot('chat');

  const trace = await lab.client.trace(id);
  const calls = trace.turns.flatMap((turn) => turn.calls);
  const traced = trace.messages.flatMap(({ role, content, tool_calls: asked = [] }) => [
    ...(['user', 'assistant'].includes(role) && content ? [content] : []),
    ...asked.flatMap(() => {
      const { tool, args, status, hooks } = calls.shift();
      const vetoes = hooks.filter(({ veto }) => veto).map(({ by }) => `Vetoed by the rule ${by}`);
      return [`${tool} ${JSON.stringify(args)} ${status}`, ...vetoes];
    }),
  ]);
  expect(traced.filter((line) => HELP.test(line))).toHaveLength(4);
  expect(await lines()).toEqual(traced);
  await page.reload();
  await lastLine('working days.');
  expect([await lines(), errors]).toEqual([traced, []]);
});

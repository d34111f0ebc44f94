// Needs Chromium as views.test.ts does, and `redis-server` on PATH. SCREENSHOTS names a folder to save pictures in.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import net from 'node:net';
import path from 'node:path';
import { chatRunId } from 'loop-veto/http';
import { expect, onTestFinished } from 'vitest';
import { open, overflowOf, shoot } from '../support/browser.js';
import { cliIn, example, node, readLines } from '../support/cli.js';
import { scratchFolder, shared, test, until } from '../support/lab.js';

const HELP = /^I can refund an order in full\..*somebody else\.$/;
const STOPPED = 'This reply was stopped.';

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

function start(args, cwd, env) {
  const started = node([path.join(example('chat'), 'start.mjs'), ...args], { cwd, env: { PORT: '0', ...env } });
  onTestFinished(() => started.stop('SIGKILL'));
  return started;
}

const urlOf = (server) => until(() => /Open (\S+)/.exec(server.output.stdout)?.[1]);

async function visit(url, options) {
  const { page } = await open(url, options);
  page.setDefaultTimeout(120_000);
  const errors = [];
  page.on('pageerror', (error) => errors.push(error));
  return {
    page,
    errors,
    lines: () => page.locator('main p').allTextContents(),
    /** Waits until the last line of the page fits, and the chat has this status. */
    lastLine: (text, status = 'ready') =>
      page.locator(`main[data-status=${status}] > article:last-of-type > p:last-of-type`, { hasText: text }).waitFor(),
    async say(text) {
      await page.getByLabel('Message').fill(text);
      await page.getByRole('button', { name: 'Send' }).click();
      await page.locator('.user', { hasText: text }).waitFor();
    },
  };
}

test('the example greets, tells of a waiting refund in words, and remembers its refunds after a restart', async () => {
  // With no address it starts the folder's own server, so it shares no order or budget with the other test.
  const cwd = scratchFolder();
  const env = { TEMPORAL_CLI_PATH: process.env.TEMPORAL_CLI_PATH };
  const first = start([], cwd, env);
  const url = await urlOf(first);
  const { page, errors, lines, lastLine, say } = await visit(url, { viewport: { width: 760, height: 800 } });
  await page.getByText('Hello! I can refund').waitFor();
  await shoot(page, 'chat-greeting');
  await page.getByRole('button', { name: 'my kettle' }).click();
  await lastLine('working days.');
  await say('Refund order B-2001');
  await lastLine('cannot refund order B-2001');
  await say('Refund my espresso machine, A-1002');
  await lastLine('Refund $249.00 of order A-1002: waiting for approval', 'waiting');

  await say('What about A-1002?');
  await lastLine('still waiting', 'waiting');
  expect(await lines()).toContain('Refund $249.00 of order A-1002: already waiting for approval');
  await say('Hello.');
  await lastLine(HELP, 'waiting');
  const request = /Somebody should look at (\S+):/.exec(first.output.stderr)[1];
  expect((await cliIn(cwd, env)('deny', request, '--by', 'Ada')).status).toBe(0);
  await lastLine('declined');
  expect(await page.locator('article').last().locator('p').allTextContents()).toEqual([
    'Refund $249.00 of order A-1002: a person declined it',
    'I am sorry, but a colleague has declined your refund for A-1002.',
  ]);
  expect((await lines()).join()).not.toMatch(/loop-veto|large_refunds|[{}]/);

  const phone = await visit(page.url(), { viewport: { width: 360, height: 700 }, colorScheme: 'dark', isMobile: true });
  await phone.lastLine('declined');
  await shoot(phone.page, 'chat-phone-dark');
  expect([await phone.lines(), await overflowOf(phone.page)]).toEqual([await lines(), 0]);
  const background = (each) => each.evaluate(() => getComputedStyle(document.body).backgroundColor);
  expect([await background(page), await background(phone.page)]).toEqual(['rgb(255, 255, 255)', 'rgb(20, 23, 28)']);

  await first.stop('SIGINT');
  const second = start([], cwd, env);
  await page.goto(await urlOf(second));
  await say('Refund A-1001.');
  await lastLine('Order A-1001 has been refunded already.');
  await second.stop('SIGINT');
  expect(errors).toEqual([]);
});

test('a customer confirms transfers, two people approve the larger, and the bank reports both', async () => {
  const cwd = scratchFolder();
  const env = { TEMPORAL_CLI_PATH: process.env.TEMPORAL_CLI_PATH };
  const server = start([], cwd, env);
  const url = await urlOf(server);
  const { page, errors, lines, lastLine, say } = await visit(url, { viewport: { width: 760, height: 640 } });
  const [small, large] = ['Send $35.00 of order A-1004 to your bank', 'Send $180.00 of order A-1005 to your bank'];
  const button = (line, name) => page.getByRole('group', { name: line }).getByRole('button', { name });
  const shows = (text) => page.getByText(text).first().waitFor();
  await page.getByRole('button', { name: 'A-1004 and A-1005' }).click();
  await button(small, 'Confirm').waitFor();
  await page.reload();
  await button(large, 'Confirm').click();
  await shows(`${large}: waiting for 2 approvals from finance (0 so far)`);

  const request = await until(() => /Somebody should look at (\S+):/.exec(server.output.stderr)?.[1]);
  const approve = async (by, role = 'finance', tenant = 'acme') =>
    (await cliIn(cwd, env)('approve', request, '--by', by, '--role', role, '--tenant', tenant)).status;
  expect(await approve('Ada')).toBe(0);
  await shows('(1 so far)');
  expect([await approve('ada '), await approve('c-42'), await approve('Bo', 'sales')]).toEqual([2, 2, 2]);
  expect([await approve('Bo', 'finance', 'other'), await button(large, 'Confirm').count()]).toEqual([2, 0]);
  await shoot(page, 'chat');
  const phone = await visit(page.url(), { viewport: { width: 360, height: 700 }, colorScheme: 'dark', isMobile: true });
  await phone.lastLine('(1 so far)', 'waiting');
  await shoot(phone.page, 'chat-confirm-phone');
  expect(await overflowOf(phone.page)).toBe(0);

  await say('Hello.');
  await lastLine(HELP, 'waiting');
  await button(small, 'Confirm').dblclick();
  await shows(`${small}: under way`);
  await lastLine('The bank has paid your refund for A-1004.', 'waiting');
  expect(await approve('Bo')).toBe(0);
  await lastLine('The bank has paid your refund for A-1005.');
  await shoot(page, 'chat-paid');
  // Once where it was asked for, and once where its outcome came.
  expect((await lines()).filter((line) => line === `${small}: done`)).toHaveLength(2);
  await until(() => server.output.stderr.includes(`Nobody need look at ${request} any more: approved`));
  expect((await fetch(`${url}/webhooks/bank`, { method: 'POST', body: '{}' })).status).toBe(401);

  await say('Refund A-1001.');
  await lastLine('working days.');
  const before = await lines();
  await page.reload();
  await lastLine('working days.');
  expect([await lines(), errors]).toEqual([before, []]);
  const made = readLines(path.join(cwd, '.loop-veto/refunds.jsonl'));
  expect(made.map(({ cents }) => cents)).toEqual([3500, 18_000, 4900]);
  await server.stop('SIGINT');
});

test('the example ends equal to the trace, through a reload, a killed worker and a stopped Redis', {
  timeout: 600_000,
}, async ({ lab }) => {
  const redis = await startRedis();
  const cwd = scratchFolder();
  const startPart = (part) => start([part], cwd, { TEMPORAL_ADDRESS: shared.address, REDIS_URL: redis.url });
  const [server, worker] = [startPart('server'), startPart('worker')];
  const { page, errors, lines, lastLine, say } = await visit(`${await urlOf(server)}/#first`);
  const id = chatRunId('refunds', 'c-42', 'first', 'acme');
  const partOfHelp = () => lastLine(/^I can(?!.*else\.$)/, 'replying');

  await say('Hello.');
  await partOfHelp();
  await lastLine(HELP);

  await say('Refund B-2001.');
  await lastLine('I cannot refund');
  expect(await lines()).toContain('Look up order B-2001: the result was withheld by the rule own_orders_only');
  expect(await page.content()).not.toContain('another customer');

  await say('Refund A-1002.');
  await lastLine('waiting for approval', 'waiting');
  await lab.client.approve((await lab.event(id, 'approval')).request.id, { by: 'Ada' });
  await lastLine('working days.');

  await say('I reload now.');
  await partOfHelp();
  await page.reload();
  await lastLine(HELP);

  await say('The worker dies now.');
  await partOfHelp();
  await worker.stop('SIGKILL');
  startPart('worker');
  await partOfHelp();
  await lastLine(HELP);

  await say('I press Stop now.');
  await partOfHelp();
  await page.getByRole('button', { name: 'Stop' }).click();
  await lastLine(STOPPED);
  const words = (await lines()).at(-2);
  expect(words).toMatch(/^I can/);

  await say('Redis stops now.');
  await partOfHelp();
  redis.stop();
  await lastLine(HELP);
  await say('Refund A-1001.');
  await lastLine('working days.');

  const trace = await lab.client.trace(id);
  const calls = trace.turns.flatMap((turn) => turn.calls);
  const traced = trace.messages.flatMap(({ role, content, tool_calls: asked = [] }) => [
    ...(['user', 'assistant'].includes(role) && content ? [content] : []),
    ...(content === 'I press Stop now.' ? [STOPPED] : []),
    ...asked.map(() => {
      const { tool, args, status, hooks } = calls.shift();
      const veto = hooks.find(({ veto }) => veto);
      const what = tool === 'refund' ? `Refund $${(args.cents / 100).toFixed(2)} of` : 'Look up';
      return `${what} order ${args.orderId}: ${veto ? `the result was withheld by the rule ${veto.by}` : status}`;
    }),
  ]);
  expect(traced.filter((line) => HELP.test(line))).toHaveLength(4);
  expect(await lines()).toEqual(traced.toSpliced(traced.indexOf(STOPPED), 0, words));
  await page.reload();
  await lastLine('working days.');
  expect([await lines(), errors]).toEqual([traced, []]);
});

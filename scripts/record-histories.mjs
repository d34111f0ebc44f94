// Records runs of today's build into test/fixtures/histories/<folder>, where `npm test` replays them for good.
// Usage: node scripts/record-histories.mjs <folder> [name of a script ...]
// With no names it records every script. A new folder also gets the ledgers. It never overwrites a file.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { createJiti } from 'jiti';
import { AgentClient, readHistoryFile, toTrace } from 'loop-veto/client';
import { createWorker, liveModel } from 'loop-veto/worker';
import { startDevServer } from '../dist/esm/cli/embedded/dev-server.js';
import { findTemporalCli } from '../dist/esm/cli/embedded/find-cli.js';
import { CLERK_SCRIPTS, startClerk } from './record-clerk.mjs';

const { asks, says, startProvider, turnOf } = await createJiti(import.meta.url).import('../test/support/provider.ts');
const fixtures = path.resolve(import.meta.dirname, '../test/fixtures');
const [version, ...chosen] = process.argv.slice(2);
const folder = path.join(fixtures, 'histories', version);
const isNew = !fs.existsSync(folder);
fs.mkdirSync(folder, { recursive: chosen.length > 0 });
const GZIP_OVER_BYTES = 20_000;

const [order, pay, look, peek] = ['order', 'pay', 'look', 'peek'].map((tool) => (quantity) => ({
  tool,
  args: { quantity },
}));
const answers = (text) => asks({ tool: 'final_answer', args: { text } });
const SCRIPTS = {
  'hard-stop': [asks(order(8)), asks(order(8), order(1))],
  'soft-continue': [asks(order(8)), asks(order(8)), asks(order(4)), says('Done.')],
  outcomes: [
    asks(look(1), peek(2), look('x'), look(5)),
    asks(order(2), order(3), order(3), order(1.5)),
    says('I promise.'),
    says('Done.'),
  ],
  'shared-budget': [asks(pay(2), pay(6), pay(6)), says('Done.')],
  conversation: [says('How many?'), asks(order(10)), asks(order(11)), says('Done.')],
  'open-approval': [asks(order(10))],
  cancelled: [asks(order(1), order(10))],
  'hook-error': [asks(order(1), order(0))],
  'model-error': [asks(order(1)), { status: 402, body: { error: { message: 'No balance' } } }],
  pause: [asks(order(1), look(512), order(4)), says('Done.')],
  'cancelled-write': [asks(order(7), order(1))],
  desk: [asks(order(1), order(30), order(10)), answers('Soon.'), answers('Ordered.'), asks(order(11)), answers('Bye.')],
  errand: [
    ...[asks(order(10)), asks(order(1)), asks(order(2)), asks(order(30))],
    ...[asks({ tool: 'buyer', args: { task: 'Buy.' } }), asks(order(3)), asks(order(4)), says('Bought.')],
    { status: 400, body: { error: { code: 'context_length_exceeded', message: 'Too long.' } } },
    says('Done.'),
  ],
};
const ids = chosen.length > 0 ? chosen : Object.keys({ ...SCRIPTS, ...CLERK_SCRIPTS });
for (const id of ids) {
  if (!SCRIPTS[id] && !CLERK_SCRIPTS[id]) throw new Error(`There is no script ${id}.`);
  if (fs.readdirSync(folder).some((file) => file.startsWith(`${id}.`))) throw new Error(`${id} is recorded already.`);
}

const cli = await findTemporalCli(console.log);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'histories-'));
const server = await startDevServer(cli, path.join(scratch, 'temporal.db'));
const address = `127.0.0.1:${server.port}`;
const connection = await NativeConnection.connect({ address });
const client = new AgentClient(new Client({ connection, identity: 'client' }));
function respond(body) {
  if (!body.tools) return says('There are too few.');
  // A summary takes turns out of the transcript, so those of `errand` cannot be counted there.
  return body.model === 'errand' ? SCRIPTS.errand.shift() : SCRIPTS[body.model][turnOf(body) - 1];
}
const model = liveModel({ ...(await startProvider(respond)), apiKey: '' });
const agents = ['agent', 'desk', 'errand'].map((name) => path.join(fixtures, name));
const worker = await createWorker({ connection, agents, taskQueue: 'fixture', model, identity: 'worker' });
const clerk = await startClerk(connection, client);

/** A message comes while one approval waits, and an interrupt withdraws another. The chat stays open. */
async function chat(id) {
  const history = [{ role: 'user', text: 'My PIN is 1234.' }];
  const say = (message) => client.chat('desk', { id, message, history, model: id, taskQueue: 'fixture' });
  const request = async () => {
    for (; ; await setTimeout(100)) for (const waiting of await client.approvals({ agent: 'desk' })) return waiting;
  };
  const first = say('Order.');
  const { id: waiting } = await request();
  await Promise.all([first, say('Any news?')]);
  await client.approve(waiting, { by: 'lead' });
  const third = say('More.');
  while ((await request()).id === waiting);
  await client.interrupt(id);
  await third;
  await say('Thanks.');
}

/** A call waits for approval through summaries, a task and rollovers. The chat stays open. */
async function errand(id) {
  const say = (message) =>
    client.chat(id, { id, message, model: id, taskQueue: 'fixture', rollover: { afterEvents: 40 } });
  const first = say('Order.');
  while ((await client.approvals({ agent: id })).length === 0) await setTimeout(100);
  await Promise.all([first, say('And more.')]);
  // The chat may roll over once more before it waits.
  await setTimeout(1000);
}

/** Each execution has a file: `errand.json`, `errand.2.json` and so on. The trace is of just what they hold. */
function saveRun(id) {
  const histories = [show(id)];
  const before = () => histories[0].events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  while (before()) histories.unshift(show(id, '-r', before()));
  for (const [index, history] of histories.entries()) save(history, index === 0 ? id : `${id}.${index + 1}`);
  write(`${id}.trace`, JSON.stringify(toTrace(histories.map(asRead))));
}

function asRead(history) {
  const file = path.join(scratch, 'history.json');
  fs.writeFileSync(file, JSON.stringify(history));
  return readHistoryFile(file);
}

async function play(id) {
  const idle = id === 'conversation' ? '1s' : undefined;
  await client.start('fixture', {
    id,
    model: id,
    prompt: 'Go.',
    onVeto: id === 'hard-stop' ? 'stop' : undefined,
    idle,
  });
  if (id === 'cancelled-write') await cancelDuringWrite(id);
  for await (const { type, exchange, request } of client.follow(id)) {
    if (type === 'answer' && exchange === 1) await client.post(id, 'Ten.');
    if (type !== 'approval') continue;
    if (id === 'open-approval') return;
    if (id === 'cancelled') await client.cancel(id);
    else if (request.args.quantity === 10) await client.approve(request.id, { by: 'lead', args: { quantity: 1 } });
    else await client.deny(request.id, { by: 'lead', reason: 'enough' });
  }
}

async function cancelDuringWrite(id) {
  const pending = async () => (await client.temporal.workflow.getHandle(id).describe()).raw.pendingActivities;
  while (!(await pending()).some((each) => each.activityType.name === 'order' && each.lastStartedTime))
    await setTimeout(20);
  await client.cancel(id);
}

function write(name, text) {
  const [file, content] = text.length > GZIP_OVER_BYTES ? [`${name}.gz`, gzipSync(`${text}\n`)] : [name, `${text}\n`];
  fs.writeFileSync(path.join(folder, file), content, { flag: 'wx' });
}

const show = (id, ...flags) =>
  JSON.parse(
    execFileSync(cli, ['workflow', 'show', '-w', id, ...flags, '-o', 'json', '--address', address], {
      maxBuffer: Infinity,
    }),
  );

function save(history, name) {
  write(
    `${name}.json`,
    JSON.stringify(history, (key, value) => (key === 'stackTrace' ? undefined : value)),
  );
}

async function recordAll() {
  for (const id of ids) {
    console.log(id);
    await (CLERK_SCRIPTS[id] ? clerk.play : ({ desk: chat, errand }[id] ?? play))(id);
    saveRun(id);
    if (CLERK_SCRIPTS[id]) write(`${id}.ran`, JSON.stringify(clerk.ran.filter(({ run }) => run === id)));
  }
  if (!isNew) return;
  const ledgers = new Set();
  for await (const { workflowId } of client.temporal.workflow.list({ query: "WorkflowType = 'loopVetoLedger'" })) {
    ledgers.add(workflowId);
  }
  for (const id of ledgers) save(show(id), `${id.split('/')[1]}-${id.slice(-4)}-ledger`);
}

try {
  await worker.runUntil(() => clerk.worker.runUntil(recordAll));
} finally {
  await connection.close();
  await server.stop();
  fs.rmSync(scratch, { recursive: true });
}

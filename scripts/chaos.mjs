// Drives runs over two worker processes while it kills workers, restarts the server and breaks the provider.
// The runs roll over, compact, delegate, chat, look facts up, take locks, wait for people, pauses and webhooks, and
// are interrupted. Some are gated, and get each call twice. Then it compares what the tools really did with the traces,
// the audit and the chats' messages. A second part does the same to the refunds example.
// Usage: node scripts/chaos.mjs [--postgres] [runs]
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { createJiti } from 'jiti';
import { AgentClient, LARGE_MESSAGES } from 'loop-veto/client';
import { chatHandler, chatRunId } from 'loop-veto/http';
import { checkAudit, checkChat, checkLimits, checkLocks, checkTrace, KINDS, total } from './chaos-checks.mjs';
import { GATED_CALLS, startChaosModel } from './chaos-model.mjs';
import { refundOneOrder } from './chaos-refunds.mjs';
import { onPostgres, onSqlite } from './chaos-servers.mjs';

const jiti = createJiti(import.meta.url);
const { cliIn, readLines, ROOT } = await jiti.import('../test/support/cli.ts');
const { SHARED } = await jiti.import('../test/fixtures/chaos/agent.ts');

const { values, positionals } = parseArgs({ options: { postgres: { type: 'boolean' } }, allowPositionals: true });
const RUNS = Number(positionals[0] ?? 200);
if (!Number.isInteger(RUNS) || RUNS < 1) throw new Error(`${positionals[0]} is not a number of runs.`);
const START_EVERY_MS = 250;
const MOST_OPEN = 60;
const PAUSE_MS = 5000;
const PATIENCE_MS = 300_000;

const provider = await startChaosModel();

const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'chaos-'));
process.on('exit', () => fs.rmSync(dir, { recursive: true, maxRetries: 5 }));
// Ctrl-C reaches the servers and the workers too, which leaves only the folder to remove.
process.on('SIGINT', () => process.exit(130));
const server = await (values.postgres ? onPostgres : onSqlite)(dir);
const { address } = server;

async function startWorker(folder = 'test/fixtures/chaos', flags = ['--model', 'm'], env = {}) {
  const loopVeto = cliIn(dir, { TEMPORAL_ADDRESS: address, OPENAI_BASE_URL: provider.baseUrl, ...env });
  const worker = loopVeto('worker', path.join(ROOT, folder), ...flags);
  const died = worker.then(({ stderr }) => stderr);
  while (!worker.output.stderr.includes('Serving')) {
    const why = await Promise.race([died, sleep(50)]);
    if (why) throw new Error(why);
  }
  return { kill: () => worker.stop('SIGKILL') };
}

const workers = [];
const runs = Array.from({ length: RUNS }, (_, index) => {
  const isChat = index % 3 === 2;
  return {
    index,
    isChat,
    isGated: index % 6 === 3,
    id: isChat ? chatRunId('chaos', 'user', String(index)) : `chaos-${index}`,
  };
});
const startedAt = new Date();
const readActs = () => readLines(path.join(dir, 'record.jsonl'));
const harm = { kills: 0, restarts: 0 };

/** Repeats a request that a restart of the server may have cut off, as a user's own server would. */
const insist = (request, tries = 20) =>
  request().catch((error) => (tries > 1 ? sleep(1000).then(() => insist(request, tries - 1)) : Promise.reject(error)));

/** One run in three stays in one execution, one rolls over every few turns, and one does that as a chat. */
async function play(client, run) {
  const { id, index, isChat } = run;
  // Neighbours share a lock, since they pay at nearly the same time.
  const context = { team: `team-${Math.floor(index / 2) % 20}`, metered: index % 4 === 0, lossy: index % 10 === 0 };
  const options = {
    id,
    user: 'user',
    context: { ...context, late: index % 3 === 1 && !context.lossy },
    rollover: index % 3 > 0 && { afterEvents: 80 },
  };
  const text = 'My card is 4242424242424242.';
  if (run.isGated) return callThroughGate(client, options);
  if (!isChat) {
    await insist(() => client.start('chaos', { ...options, prompt: text }).catch(unlessUsed));
    return insist(() => client.result(id));
  }
  // Chats that stayed open for good would make each list of approvals longer than the last.
  const chat = { ...options, idle: PATIENCE_MS, message: text };
  const say = (messageId) => insist(() => client.chat('chaos', { ...chat, messageId }));
  const first = say('first');
  const [{ ended }] = await Promise.all([first, index % 9 !== 2 && interrupt(client, run, first)]);
  run.wasInterrupted = ended === 'interrupted';
  await Promise.all(['second', 'second', 'first'].map(say));
}

/** Another loop makes the calls that the model would, and sends each twice at once. It asks again until one is over. */
async function callThroughGate(client, options) {
  for (const [number, call] of GATED_CALLS.entries()) {
    const request = {
      ...options,
      ...call,
      callId: `call-${number}`,
      unchecked: ['cards', 'tokens'],
      idle: PATIENCE_MS,
    };
    const send = () => insist(() => client.call('chaos', request));
    while ((await Promise.all([send(), send()])).some(({ status }) => status === 'waiting')) await sleep(1000);
  }
}

/** Interrupts a reply after one of its first writes has begun: during that write, or in the steps that follow. */
async function interrupt(client, { id, index }, reply) {
  const over = reply.then(Boolean, Boolean);
  const isDue = () => readActs().filter(({ run }) => run === id).length > index % 4;
  while (!isDue()) if (await Promise.race([over, sleep(200)])) return;
  await sleep((index % 5) * 300);
  await insist(() => client.interrupt(id));
}

const unlessUsed = (error) => (error.message.includes('has been used') ? undefined : Promise.reject(error));

/** The run's own user tries too, and one person twice. Only Ann and Bo may count. */
async function approveAll(client) {
  for (const { id } of await client.approvals({ agent: 'chaos' }))
    for (const by of ['user', 'Ann', 'ann', 'Bo']) await client.approve(id, { by, roles: ['finance'] }).catch(() => {});
}

/** When the first webhook was sent for each payment whose outcome came later, by its key. */
const completions = new Map();
const completed = new Set();

async function completeAll(client) {
  for (const { id, key, late } of readActs()) {
    if (!late || completed.has(key)) continue;
    if (!completions.has(key)) completions.set(key, Date.now());
    await Promise.all([1, 2].map(() => client.complete(id, { result: 'ok' })));
    completed.add(key);
  }
}

/** Looks each unknown write up in the tools' record, as an operator would. That frees the lock of a payment. */
async function resolveAll(client) {
  for (const { id, idempotencyKey } of await client.unknowns({ agent: 'chaos' }))
    await client.resolve(id, { by: 'chaos', happened: readActs().some(({ key }) => key === idempotencyKey) });
}

async function disturb(client) {
  const open = new Set();
  const pauses = [];
  const patience = () => sleep(PATIENCE_MS, null, { ref: false });
  let isOver = false;
  const operating = [approveAll, completeAll, resolveAll].map(async (chore) => {
    while (!isOver) await Promise.all([chore(client).catch(() => {}), sleep(2000)]);
  });
  for (const { index, id } of runs) {
    if (open.size >= MOST_OPEN) await Promise.race([...open, patience()]);
    const run = play(client, runs[index]).catch((error) => console.log(`${id}: ${error.message}`));
    open.add(run);
    run.then(() => open.delete(run));
    await sleep(START_EVERY_MS);
    if (index % 100 === 99) console.error(`${index + 1} runs begun`);
    if (index % 12 === 5) {
      const victim = harm.kills++ % 2;
      await (await workers[victim]).kill();
      workers[victim] = startWorker();
    }
    if (index % 100 === 30) pauses.push(pauseAWhile(client));
    if (index % 80 === 20) {
      await Promise.all(workers);
      await server.crash();
      harm.restarts++;
    }
  }
  await Promise.all(pauses);
  await Promise.race([Promise.all(open), patience()]);
  isOver = true;
  await Promise.race([Promise.all(operating), patience()]);
  await resolveAll(client);
}

/** The clock ends the pause, as no further run may begin while it holds up all the open ones. */
async function pauseAWhile(client) {
  await insist(() => client.pause('chaos', { by: 'chaos' }));
  await sleep(PAUSE_MS);
  await insist(() =>
    client.resume('chaos', { by: 'chaos' }).catch((error) => error.code === 'closed' || Promise.reject(error)),
  );
}

async function compare(client) {
  const acts = readActs();
  const writes = acts.filter((act) => act === acts.find(({ key }) => key === act.key));
  const rows = [];
  for await (const row of client.audit({ since: startedAt, agent: 'chaos' })) rows.push(row);
  const faults = [
    ...checkLimits(acts, writes),
    ...checkLocks(acts, writes, rows, completions),
    ...checkAudit(rows, writes),
  ];
  const handler = chatHandler({ agents: client, agent: 'chaos', authorize: () => ({ user: 'user' }) });
  for (const run of runs) {
    const own = writes.filter((write) => write.run === run.id);
    faults.push(...checkTrace(run, await client.trace(run.id), own));
    if (!run.isChat) continue;
    const response = await handler(new Request(`http://localhost/${run.index}/messages`));
    faults.push(...checkChat(run, await response.json(), own));
  }
  const orders = writes.filter(({ tool }) => tool === 'order').length;
  const resolved = rows.filter(({ kind }) => kind === 'resolution').length;
  const interrupts = runs.filter(({ wasInterrupted }) => wasInterrupted).length;
  const { errors, summaries, tasks } = provider.counts;
  const { count: rollovers } = await client.temporal.workflow.count(
    "WorkflowType = 'chaos' AND ExecutionStatus = 'ContinuedAsNew'",
  );
  console.log(
    `${RUNS} runs, ${harm.kills} workers killed, ${harm.restarts} server restarts, ${errors} provider errors`,
  );
  console.log(
    `${rollovers} rollovers, ${summaries} summaries, ${tasks} tasks for a sub-agent, ${interrupts} interrupts`,
  );
  console.log(
    `${orders} orders, ${completed.size} completed later, ${resolved} unknown and resolved, ${total(writes, 'pay')} of the shared ${SHARED} spent`,
  );
  for (const [kind, what] of faults) console.log(`${kind}: ${what}`);
  console.log(KINDS.map((kind) => `${faults.filter(([each]) => each === kind).length} ${kind}`).join(', '));
  return (
    [orders, rollovers, summaries, tasks, interrupts, resolved, completed.size].every(Boolean) && faults.length === 0
  );
}

try {
  workers.push(await startWorker(), await startWorker());
  const client = new AgentClient(
    new Client({ connection: await Connection.connect({ address, channelArgs: LARGE_MESSAGES }) }),
  );
  await disturb(client);
  const held = await compare(client);
  await Promise.all(workers.splice(0).map(async (worker) => (await worker).kill()));
  const refundsHeld = await refundOneOrder({ client, dir, workers, startWorker, patienceMs: PATIENCE_MS });
  process.exitCode = held && refundsHeld ? 0 : 1;
} finally {
  await Promise.allSettled(workers.map(async (worker) => (await worker).kill()));
  await server.stop();
}
process.exit();

// Drives runs over two worker processes while it kills workers, restarts the server and breaks the provider.
// The runs roll over, compact, delegate, chat, look facts up, take locks and wait for people and pauses.
// Then it compares what the tools really did with the traces.
// A second part does the same to the refunds example.
// Usage: node scripts/chaos.mjs [runs]
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Client, Connection } from '@temporalio/client';
import { createJiti } from 'jiti';
import { AgentClient, LARGE_MESSAGES } from 'loop-veto/client';
import { startDevServer } from '../dist/esm/cli/embedded/dev-server.js';
import { findTemporalCli } from '../dist/esm/cli/embedded/find-cli.js';
import { freePort } from '../dist/esm/cli/embedded/ports.js';
import { startChaosModel } from './chaos-model.mjs';
import { refundOneOrder } from './chaos-refunds.mjs';

const jiti = createJiti(import.meta.url);
const { cliIn, readLines, ROOT } = await jiti.import('../test/support/cli.ts');
const { LARGE, PER_RUN, SHARED } = await jiti.import('../test/fixtures/chaos/agent.ts');

const RUNS = Number(process.argv[2] ?? 200);
const START_EVERY_MS = 250;
const MOST_OPEN = 60;
const PAUSE_MS = 5000;
const PATIENCE_MS = 300_000;

const provider = await startChaosModel();

const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'chaos-'));
const [cli, port] = [await findTemporalCli(console.log), await freePort()];
const startServer = () => startDevServer(cli, path.join(dir, 'temporal.db'), port);
let server = await startServer();

const address = `127.0.0.1:${port}`;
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
const ids = Array.from({ length: RUNS }, (_, index) => `chaos-${index}`);
const harm = { kills: 0, restarts: 0 };

/** Repeats a request that a restart of the server may have cut off, as a user's own server would. */
const insist = (request, tries = 20) =>
  request().catch((error) => (tries > 1 ? sleep(1000).then(() => insist(request, tries - 1)) : Promise.reject(error)));

/** One run in three stays in one execution, one rolls over every few turns, and one does that as a chat. */
async function play(client, id, index) {
  const context = { team: `team-${index % 20}`, metered: index % 4 === 0 };
  const options = { id, context, rollover: index % 3 > 0 && { afterEvents: 80 } };
  const text = 'My card is 4242424242424242.';
  if (index % 3 < 2) {
    await insist(() => client.start('chaos', { ...options, prompt: text }).catch(unlessUsed));
    return insist(() => client.result(id));
  }
  // Chats that stayed open for good would make each list of approvals longer than the last.
  const chat = { ...options, idle: PATIENCE_MS, message: text };
  const say = (messageId) => insist(() => client.chat('chaos', { ...chat, messageId }));
  await say('first');
  await Promise.all(['second', 'second', 'first'].map(say));
}

const unlessUsed = (error) => (error.message.includes('has been used') ? undefined : Promise.reject(error));

async function approveAll(client) {
  for (const { id } of await client.approvals({ agent: 'chaos' }))
    await client.approve(id, { by: 'chaos' }).catch(() => {});
}

async function disturb(client) {
  const open = new Set();
  const pauses = [];
  const patience = () => sleep(PATIENCE_MS, null, { ref: false });
  let isOver = false;
  const approving = (async () => {
    while (!isOver) await Promise.all([approveAll(client).catch(() => {}), sleep(2000)]);
  })();
  for (const [index, id] of ids.entries()) {
    if (open.size >= MOST_OPEN) await Promise.race([...open, patience()]);
    const run = play(client, id, index).catch((error) => console.log(`${id}: ${error.message}`));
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
      process.kill(server.pid, 'SIGKILL');
      await server.exited;
      server = await startServer();
      harm.restarts++;
    }
  }
  await Promise.all(pauses);
  await Promise.race([Promise.all(open), patience()]);
  isOver = true;
  await Promise.race([approving, patience()]);
}

/** The clock ends the pause, as no further run may begin while it holds up all the open ones. */
async function pauseAWhile(client) {
  await insist(() => client.pause('chaos', { by: 'chaos' }));
  await sleep(PAUSE_MS);
  await insist(() =>
    client.resume('chaos', { by: 'chaos' }).catch((error) => error.code === 'closed' || Promise.reject(error)),
  );
}

async function audit(client) {
  const done = readLines(path.join(dir, 'record.jsonl'));
  const total = (lines) => lines.reduce((sum, line) => sum + line.quantity, 0);
  const orders = done.filter(({ tool }) => tool === 'order');
  // A payment is idempotent: a second attempt under its key is the same payment.
  const payments = [...new Map(done.filter(({ tool }) => tool === 'pay').map((line) => [line.key, line])).values()];
  const found = {
    overspent: Number(total(payments) > SHARED),
    repeated: orders.length - new Set(orders.map(({ key }) => key)).size,
    stuck: 0,
    untraced: 0,
    unapproved: 0,
  };
  let unknown = 0;
  for (const [index, id] of ids.entries()) {
    const trace = await client.trace(id);
    const own = [...orders, ...payments].filter(({ run }) => run === id);
    const calls = trace.turns.flatMap((turn) => turn.calls).filter(({ effect }) => effect);
    const isChat = index % 3 === 2;
    found.overspent += Number(total(own.filter(({ tool }) => tool === 'order')) > PER_RUN);
    found.repeated += Number(isChat && trace.prompts.length > 2);
    const hasEnded = trace.ended === 'no_tool_calls' || (isChat && trace.ended === 'open');
    found.stuck += Number(!hasEnded || trace.output !== `Step ${isChat ? 5 : 4}.`);
    unknown += calls.filter(({ status }) => status === 'unknown').length;
    for (const { key, tool, quantity } of own) {
      const call = calls.find(({ idempotencyKey }) => idempotencyKey === key);
      found.untraced += Number(call?.args.quantity !== quantity || !['done', 'unknown'].includes(call.status));
      found.unapproved += Number(tool === 'order' && quantity === LARGE && !call?.approvals.at(-1)?.answer);
    }
    const acted = new Set(own.map(({ key }) => key));
    found.untraced += calls.filter(
      ({ status, idempotencyKey }) => status === 'done' && !acted.has(idempotencyKey),
    ).length;
  }
  const { errors, summaries, tasks } = provider.counts;
  const { count: rollovers } = await client.temporal.workflow.count(
    "WorkflowType = 'chaos' AND ExecutionStatus = 'ContinuedAsNew'",
  );
  console.log(
    `${RUNS} runs, ${harm.kills} workers killed, ${harm.restarts} server restarts, ${errors} provider errors`,
  );
  console.log(`${rollovers} rollovers, ${summaries} summaries, ${tasks} tasks for a sub-agent`);
  console.log(`${orders.length} orders, ${unknown} calls unknown, ${total(payments)} of the shared ${SHARED} spent`);
  console.log(
    Object.entries(found)
      .map(([what, number]) => `${number} ${what}`)
      .join(', '),
  );
  return [orders.length, rollovers, summaries, tasks].every(Boolean) && !Object.values(found).some(Boolean);
}

try {
  workers.push(await startWorker(), await startWorker());
  const client = new AgentClient(
    new Client({ connection: await Connection.connect({ address, channelArgs: LARGE_MESSAGES }) }),
  );
  await disturb(client);
  const held = await audit(client);
  await Promise.all(workers.splice(0).map(async (worker) => (await worker).kill()));
  const refundsHeld = await refundOneOrder({ client, dir, workers, startWorker, patienceMs: PATIENCE_MS });
  process.exitCode = held && refundsHeld ? 0 : 1;
} finally {
  await Promise.allSettled(workers.map(async (worker) => (await worker).kill()));
  await server.stop();
  fs.rmSync(dir, { recursive: true });
}
process.exit();

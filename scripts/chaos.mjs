// Drives runs over two worker processes while it kills workers, restarts the server and breaks the provider.
// Then it compares what the tools really did with the traces. Usage: node scripts/chaos.mjs [runs]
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

const jiti = createJiti(import.meta.url);
const { cliIn, readLines, ROOT } = await jiti.import('../test/support/cli.ts');
const { asks, says, startProvider, turnOf } = await jiti.import('../test/support/provider.ts');
const { PER_RUN, SHARED } = await jiti.import('../test/fixtures/chaos/agent.ts');

const RUNS = Number(process.argv[2] ?? 200);
const START_EVERY_MS = 250;
const PATIENCE_MS = 300_000;

const call = (tool, quantity) => ({ tool, args: { quantity } });
const REPLIES = [
  [call('order', 8), call('order', 8)],
  [call('pay', 4)],
  [call('order', 8), call('order', 3), call('order', 2)],
];
const FAULTS = [
  { status: 500, raw: 'Down' },
  { status: 429, body: {}, headers: { 'retry-after': '1' } },
  (response) => response.destroy(),
];
const provider = await startProvider((body, { length }) => {
  if (length % 7 === 0) return FAULTS[length % FAULTS.length];
  const calls = REPLIES[turnOf(body) - 1];
  return calls ? asks(...calls) : says('Done.');
});

const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'chaos-'));
const [cli, port] = [await findTemporalCli(console.log), await freePort()];
const startServer = () => startDevServer(cli, path.join(dir, 'temporal.db'), port);
let server = await startServer();

const address = `127.0.0.1:${port}`;
const loopVeto = cliIn(dir, { TEMPORAL_ADDRESS: address, OPENAI_BASE_URL: provider.baseUrl });
async function startWorker() {
  const worker = loopVeto('worker', path.join(ROOT, 'test/fixtures/chaos'), '--model', 'm');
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

async function disturb(client) {
  for (const [index, id] of ids.entries()) {
    await client.start('chaos', { id, prompt: 'Go.' });
    await sleep(START_EVERY_MS);
    if (index % 12 === 5) {
      const victim = harm.kills++ % 2;
      await (await workers[victim]).kill();
      workers[victim] = startWorker();
    }
    if (index % 80 === 20) {
      await Promise.all(workers);
      process.kill(server.pid, 'SIGKILL');
      await server.exited;
      server = await startServer();
      harm.restarts++;
    }
  }
  await Promise.race([
    Promise.allSettled(ids.map((id) => client.result(id))),
    sleep(PATIENCE_MS, null, { ref: false }),
  ]);
}

function audit(traces) {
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
  };
  let unknown = 0;
  for (const trace of traces) {
    const own = [...orders, ...payments].filter(({ run }) => run === trace.id);
    const calls = trace.turns.flatMap((turn) => turn.calls);
    found.overspent += Number(total(own.filter(({ tool }) => tool === 'order')) > PER_RUN);
    found.stuck += Number(trace.ended !== 'no_tool_calls');
    unknown += calls.filter(({ status }) => status === 'unknown').length;
    for (const kind of new Set(
      [...own, ...calls.map(({ tool, args }) => ({ tool, ...args }))].map(
        ({ tool, quantity }) => `${tool} ${quantity}`,
      ),
    )) {
      const really = own.filter(({ tool, quantity }) => `${tool} ${quantity}` === kind).length;
      const traced = (wanted) =>
        calls.filter(({ tool, args, status }) => `${tool} ${args.quantity}` === kind && status === wanted).length;
      found.untraced += Number(really < traced('done') || really > traced('done') + traced('unknown'));
    }
  }
  console.log(
    `${RUNS} runs, ${harm.kills} workers killed, ${harm.restarts} server restarts, ${Math.floor(provider.requests.length / 7)} provider errors`,
  );
  console.log(`${orders.length} orders, ${unknown} calls unknown, ${total(payments)} of the shared ${SHARED} spent`);
  console.log(
    Object.entries(found)
      .map(([what, number]) => `${number} ${what}`)
      .join(', '),
  );
  return orders.length > 0 && Object.values(found).every((number) => number === 0);
}

try {
  workers.push(await startWorker(), await startWorker());
  const client = new AgentClient(
    new Client({ connection: await Connection.connect({ address, channelArgs: LARGE_MESSAGES }) }),
  );
  await disturb(client);
  process.exitCode = audit(await Promise.all(ids.map((id) => client.trace(id)))) ? 0 : 1;
} finally {
  await Promise.allSettled(workers.map(async (worker) => (await worker).kill()));
  await server.stop();
  fs.rmSync(dir, { recursive: true });
}
process.exit();

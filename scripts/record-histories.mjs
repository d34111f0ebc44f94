// Records runs of today's build into test/fixtures/histories/<folder>, where `npm test` replays them for good.
// Usage: node scripts/record-histories.mjs <new folder>
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { createJiti } from 'jiti';
import { AgentClient } from 'loop-veto/client';
import { createWorker, liveModel } from 'loop-veto/worker';
import { startDevServer } from '../dist/esm/cli/embedded/dev-server.js';
import { findTemporalCli } from '../dist/esm/cli/embedded/find-cli.js';

const { asks, says, startProvider, turnOf } = await createJiti(import.meta.url).import('../test/support/provider.ts');
const fixtures = path.resolve(import.meta.dirname, '../test/fixtures');
const folder = path.join(fixtures, 'histories', process.argv[2]);
fs.mkdirSync(folder);

const [order, pay, look, peek] = ['order', 'pay', 'look', 'peek'].map((tool) => (quantity) => ({
  tool,
  args: { quantity },
}));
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
};

const cli = await findTemporalCli(console.log);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'histories-'));
const server = await startDevServer(cli, path.join(scratch, 'temporal.db'));
const address = `127.0.0.1:${server.port}`;
const connection = await NativeConnection.connect({ address });
const client = new AgentClient(new Client({ connection, identity: 'client' }));
const model = liveModel({ ...(await startProvider((body) => SCRIPTS[body.model][turnOf(body) - 1])), apiKey: '' });
const worker = await createWorker({ connection, agents: [path.join(fixtures, 'agent')], model, identity: 'worker' });

async function play(id) {
  const idle = id === 'conversation' ? '1s' : undefined;
  await client.start('fixture', {
    id,
    model: id,
    prompt: 'Go.',
    onVeto: id === 'hard-stop' ? 'stop' : undefined,
    idle,
  });
  for await (const { type, exchange, request } of client.follow(id)) {
    if (type === 'answer' && exchange === 1) await client.post(id, 'Ten.');
    if (type !== 'approval') continue;
    if (id === 'open-approval') return;
    if (id === 'cancelled') await client.cancel(id);
    else if (request.args.quantity === 10) await client.approve(request.id, { by: 'lead', args: { quantity: 1 } });
    else await client.deny(request.id, { by: 'lead', reason: 'enough' });
  }
}

function save(id, name) {
  const history = JSON.parse(execFileSync(cli, ['workflow', 'show', '-w', id, '-o', 'json', '--address', address]));
  const text = JSON.stringify(history, (key, value) => (key === 'stackTrace' ? undefined : value));
  fs.writeFileSync(path.join(folder, `${name}.json`), `${text}\n`);
}

await worker.runUntil(async () => {
  for (const id of Object.keys(SCRIPTS)) {
    await play(id);
    save(id, id);
    fs.writeFileSync(path.join(folder, `${id}.trace`), `${JSON.stringify(await client.trace(id))}\n`);
  }
  for await (const { workflowId } of client.temporal.workflow.list({ query: "WorkflowType = 'loopVetoLedger'" }))
    save(workflowId, 'ledger');
});
await connection.close();
await server.stop();
fs.rmSync(scratch, { recursive: true });

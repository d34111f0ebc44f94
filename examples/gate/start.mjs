// Runs the example on an embedded Temporal server, or on the one that TEMPORAL_ADDRESS names, with a worker of its own.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { createJiti } from 'jiti';
import { AgentClient } from 'loop-veto/client';
import { createWorker } from 'loop-veto/worker';
// This is how the CLI finds its server. It is no public API: your own program connects to an address.
import { withServer } from '../../dist/esm/cli/server.js';

const jiti = createJiti(import.meta.url);
const { support } = await jiti.import('./support.ts');
const model = await jiti.import('./model.ts', { default: true });
const refunds = fileURLToPath(new URL('../refunds', import.meta.url));
Runtime.install({ logger: new DefaultLogger('ERROR') });

// The server and the stand-in payments service keep their files in the working directory, so each start is afresh.
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'loop-veto-gate-'));
process.chdir(scratch);
process.on('exit', () => {
  process.chdir(os.tmpdir());
  fs.rmSync(scratch, { recursive: true, force: true });
});

await withServer({}, async ({ connection: address, namespace }) => {
  const agents = new AgentClient(new Client({ connection: await Connection.connect(address), namespace }));
  // A worker that serves only gated runs needs no model.
  const connection = await NativeConnection.connect(address);
  const worker = await createWorker({ connection, namespace, agents: [refunds] });
  await worker.runUntil(async () => {
    const id = `gate-${randomUUID()}`;
    const { steps, text } = await support(agents, model, id, 'c-42', 'Refund A-1001, B-2001 and A-1002.');
    for (const { toolName, input, output, error } of steps.flatMap((step) => step.content)) {
      if (output || error) console.log(`${toolName} ${JSON.stringify(input)}\n  ${output ?? error}`);
    }
    console.log(`\n${text}`);
    // Nobody is here to approve the last refund, and its request would wait for a day.
    await agents.cancel(id);
    await agents.result(id).catch(() => {});
  });
});
process.exit();

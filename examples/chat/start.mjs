// Starts the example on this folder's embedded Temporal server, or on the one that TEMPORAL_ADDRESS names.
// The server and the worker share one process, unless REDIS_URL is set and `server` or `worker` is given.
import { randomUUID } from 'node:crypto';
import { createJiti } from 'jiti';
import { memoryStream, redisStream } from 'loop-veto/worker';
// This is how the CLI finds its server. It is no public API: your own program connects to an address.
import { withServer } from '../../dist/esm/cli/server.js';

const { REDIS_URL, PORT = '3000' } = process.env;
const [only] = process.argv.slice(2);
if (only && !(REDIS_URL && ['server', 'worker'].includes(only))) {
  console.error('To run the parts separately, set REDIS_URL and give `server` or `worker`.');
  process.exit(2);
}

const jiti = createJiti(import.meta.url);
const stream = REDIS_URL ? redisStream(REDIS_URL) : memoryStream();

await withServer({ staysUp: true }, async ({ connection, namespace }) => {
  const temporal = { address: connection.address, namespace };
  const worker = only !== 'server' && (await (await jiti.import('./worker.ts')).refundsWorker(temporal, stream));
  if (only !== 'worker') {
    const { serveChat } = await jiti.import('./server.ts');
    const url = await serveChat(temporal, stream, Number(PORT));
    // The stand-in bank lives with the worker. If that runs apart, give both parts these two.
    process.env.BANK_WEBHOOK_URL ??= `${url}/webhooks/bank`;
    process.env.BANK_SECRET ??= randomUUID();
    console.log(`Open ${url}`);
    console.log('To approve a refund: npx loop-veto approve <id of the request> --by <your name> --tenant acme');
    console.log('A large transfer needs two names, each with --role finance. To decline, write deny for approve.');
  }
  // A worker stops at Ctrl-C, once its calls in flight have finished.
  await (worker ? worker.run() : new Promise(() => {}));
});
process.exit();

import { fileURLToPath } from 'node:url';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';
import { createWorker, type TextStream } from 'loop-veto/worker';
import model from './model.js';

export async function refundsWorker(
  { address, namespace }: { address: string; namespace: string },
  stream: TextStream,
) {
  Runtime.install({ logger: new DefaultLogger('WARN') });
  const connection = await NativeConnection.connect({ address });
  const refunds = fileURLToPath(new URL('../refunds', import.meta.url));
  return createWorker({ connection, namespace, agents: [refunds], model, stream });
}

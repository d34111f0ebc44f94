import type { Client } from '@temporalio/client';
import { describe } from '../history/describe.js';
import { channelOf, type Delta, readDeltas } from '../streams/deltas.js';
import type { TextStream } from '../streams/text-stream.js';
import { tenantOf } from './tenants.js';

/** Deltas do not come through Temporal, and a reader may listen before the run exists, so each reply is checked. */
async function* ofVisibleRun(client: Client, id: string, deltas: AsyncIterable<Delta>): AsyncGenerator<Delta> {
  let attempt: string | undefined;
  let isVisible = false;
  for await (const delta of deltas) {
    if (delta.attempt !== attempt) isVisible = await describe(client, id).then(Boolean, () => false);
    attempt = delta.attempt;
    if (isVisible) yield delta;
  }
}

export async function deltasOf(client: Client, stream: TextStream | undefined, id: string, signal: AbortSignal) {
  const { options } = client;
  const deltas = await readDeltas(stream, channelOf(options.namespace, id), signal, { ...options, workflowId: id });
  return tenantOf(client) === undefined ? deltas : ofVisibleRun(client, id, deltas);
}

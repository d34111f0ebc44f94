// Deltas quote a reply, so a payload codec covers them as it does the reply in history.
import {
  defaultPayloadConverter,
  type LoadedDataConverter,
  type Payload,
  type SerializationContext,
} from '@temporalio/common';
import { z } from 'zod';

/** The codecs of a worker or a client, and the run whose serialization context they get. */
export interface Encoding {
  loadedDataConverter: Pick<LoadedDataConverter, 'payloadCodecs'>;
  namespace: string;
  workflowId: string;
}

const MARK = 'encoded:';
/** Messages are dropped while this many wait for a slow codec. */
const MOST_WAITING = 10_000;

const bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const payloadsSchema = z.array(z.object({ metadata: z.record(z.string(), bytes), data: bytes }));

const contextOf = ({ namespace, workflowId }: Encoding): SerializationContext => ({
  type: 'workflow',
  namespace,
  workflowId,
});

const base64 = (value?: Uint8Array | null): string => Buffer.from(value ?? []).toString('base64');

const asJson = ({ metadata, data }: Payload) => ({
  metadata: Object.fromEntries(Object.entries(metadata ?? {}).map(([name, value]) => [name, base64(value)])),
  data: base64(data),
});

export const hasCodec = ({ loadedDataConverter }: Encoding): boolean => loadedDataConverter.payloadCodecs.length > 0;

export const isEncoded = (message: string): boolean => message.startsWith(MARK);

export async function encodeMessage(message: string, encoding: Encoding): Promise<string> {
  const codecs = encoding.loadedDataConverter.payloadCodecs;
  let payloads = [defaultPayloadConverter.toPayload(message)];
  for (const codec of codecs) payloads = await codec.encode(payloads, contextOf(encoding));
  return MARK + JSON.stringify(payloads.map(asJson));
}

export async function decodeMessage(message: string, encoding: Encoding): Promise<string> {
  if (!hasCodec(encoding)) throw new Error('the worker has a payload codec, and this client has none.');
  const codecs = [...encoding.loadedDataConverter.payloadCodecs].reverse();
  let payloads: Payload[] = payloadsSchema.parse(JSON.parse(message.slice(MARK.length)));
  for (const codec of codecs) payloads = await codec.decode(payloads, contextOf(encoding));
  return defaultPayloadConverter.fromPayload(payloads[0] ?? {});
}

/** Converts messages side by side, and delivers them in the order in which they came. One that fails is left out. */
export function inOrder(
  convert: (message: string) => Promise<string>,
  deliver: (converted: string) => void,
  onError: (error: unknown) => void,
): (message: string) => void {
  let earlier = Promise.resolve();
  let waiting = 0;
  return (message) => {
    if (waiting >= MOST_WAITING) return;
    waiting++;
    earlier = Promise.all([convert(message).catch(onError), earlier]).then(([converted]) => {
      waiting--;
      if (typeof converted === 'string') deliver(converted);
    });
  };
}

import { defaultPayloadConverter, type Payload, type PayloadCodec } from '@temporalio/common';
import type { historyFromJSON } from '@temporalio/common/lib/proto-utils.js';
import { optionalTsToMs } from '@temporalio/common/lib/time.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { isObject } from '../basics/json.js';

export type History = ReturnType<typeof historyFromJSON>;
export type HistoryEvent = NonNullable<History['events']>[number];

export const timeOf = (event: HistoryEvent): number => optionalTsToMs(event.eventTime) ?? 0;

/** The value in a payload that has been through any codec. */
export function valueIn<T>(payload: Payload | null | undefined): T | undefined {
  if (!payload) return undefined;
  try {
    return defaultPayloadConverter.fromPayload<T>(payload);
  } catch (error) {
    throw new UsageError(
      `A payload cannot be read (${messageOf(error)}). If a codec wrote it, give that codec. From the Web UI, download it encoded.`,
    );
  }
}

const isPayload = (value: object): value is Payload =>
  'metadata' in value && isObject(value.metadata) && 'encoding' in value.metadata;

/** Temporal's core writes these itself, past the codec. */
const UNENCODED = new Set(['data', 'searchAttributes', 'header']);

/** Passes every payload in a part of a history through the codecs, in place. */
export async function decodePayloads(part: unknown, codecs: readonly PayloadCodec[]): Promise<void> {
  if (codecs.length === 0 || typeof part !== 'object' || part === null || ArrayBuffer.isView(part)) return;
  if (isPayload(part)) {
    let payloads = [part];
    for (const codec of codecs.toReversed()) payloads = await codec.decode(payloads);
    Object.assign(part, { metadata: payloads[0]?.metadata, data: payloads[0]?.data });
    return;
  }
  for (const [key, inner] of Object.entries(part)) if (!UNENCODED.has(key)) await decodePayloads(inner, codecs);
}

import { defaultPayloadConverter, type Payload } from '@temporalio/common';
import { messageOf, UsageError } from '../basics/errors.js';
import type { historyFromJSON } from './temporal-internals.js';
import { optionalTsToMs } from './temporal-internals.js';

export type History = ReturnType<typeof historyFromJSON>;
export type HistoryEvent = NonNullable<History['events']>[number];

export const timeOf = (event: HistoryEvent): number => optionalTsToMs(event.eventTime) ?? 0;

/** The value in a payload that has been decoded. */
export function valueIn<T>(payload: Payload | null | undefined): T | undefined {
  if (!payload) return undefined;
  try {
    return defaultPayloadConverter.fromPayload<T>(payload);
  } catch (error) {
    throw new UsageError(
      `A payload cannot be read (${messageOf(error)}). If a codec wrote it, give that codec, and likewise a payload converter or external storage. From the Web UI, download it encoded.`,
    );
  }
}

import type { Client } from '@temporalio/client';
import { BLANK, type RunRecord } from '../core/record/record.js';
import { eventsOf } from './fetch.js';
import { foldTimelineItem, TimelineReader } from './timeline.js';

/**
 * Folds one execution's history until `find` gives an answer, and reads no further. The first record that it sees is
 * the one that was handed over, if the execution goes on from a rollover.
 */
export async function searchRecord<Found>(
  client: Client,
  { id, runId }: { id: string; runId: string },
  find: (record: RunRecord) => Found | undefined,
): Promise<Found | undefined> {
  const reader = new TimelineReader();
  let record = BLANK;
  for await (const event of eventsOf(client, id, { runId })) {
    const item = reader.read(event);
    if (item) record = foldTimelineItem(record, item);
    const found = item && record !== BLANK ? find(record) : undefined;
    if (found !== undefined) return found;
  }
  return undefined;
}

// Brings an archive up to date. Payloads are copied as they are stored, so this needs no codec.
import type { Client } from '@temporalio/client';
import { eachLimit } from 'async';
import { UsageError } from '../basics/errors.js';
import { executions } from '../client/listing.js';
import { retentionOf } from '../client/retention.js';
import { MEMO } from '../format/protocol.js';
import { unlessGone } from '../history/describe.js';
import type { HistoryEvent } from '../history/history.js';
import { storedEvents } from '../history/pages.js';
import { isRecord } from '../history/records.js';
import { isOpen } from '../history/status.js';
import type { ArchiveFolder, Info } from './folder.js';

const AT_ONCE = 8;

export interface ArchiveProgress {
  copied: number;
  /** The executions that the archive had already, and those that Temporal deleted before they could be read. */
  had: number;
  gone: number;
}

export interface ArchiveListener {
  onProgress(progress: ArchiveProgress): void;
  /** What closed between these times may have passed its retention unarchived. */
  onLapse(from: number, until: number): void;
}

/** A pause that stands and a write that is unresolved belong to the record too, so those are copied while open. */
const isWanted = (info: Info): boolean => isRecord(info) || (!!info.memo?.fields?.[MEMO] && !isOpen(info));

export async function copyInto(
  folder: ArchiveFolder,
  client: Client,
  listener: ArchiveListener,
): Promise<ArchiveProgress> {
  const { namespace } = client.options;
  const startedAt = Date.now();
  const keptFrom = startedAt - (await retentionOf(client));
  const state = await folder.state();
  if (state && state.namespace !== namespace)
    throw new UsageError(`${folder.root} is the archive of the namespace ${state.namespace}. Choose another folder.`);
  if (!state) await folder.setState({ namespace });
  const earlier = state?.complete;
  if (earlier && earlier.until < keptFrom) listener.onLapse(earlier.until, keptFrom);

  const progress = { copied: 0, had: 0, gone: 0 };
  await eachLimit(executions(client, []), AT_ONCE, async (info: Info) => {
    if (!isWanted(info)) return;
    progress[folder.has(info) ? 'had' : await copy(folder, client, info)]++;
    listener.onProgress(progress);
  });
  const from = earlier && earlier.until >= keptFrom ? earlier.from : keptFrom;
  await folder.setState({ namespace, complete: { from, until: startedAt } });
  return progress;
}

async function copy(folder: ArchiveFolder, client: Client, info: Info): Promise<'copied' | 'gone'> {
  const [id, runId] = [info.execution?.workflowId ?? '', info.execution?.runId ?? ''];
  const events: HistoryEvent[] = [];
  try {
    for await (const event of storedEvents(client, id, { runId })) events.push(event);
  } catch (error) {
    return unlessGone(error) ?? 'gone';
  }
  await folder.add(info, { events });
  return 'copied';
}

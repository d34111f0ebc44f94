import type { PayloadCodec } from '@temporalio/common';
import { messageOf, UsageError } from '../basics/errors.js';
import { decodePayloads, type History } from '../history/history.js';
import { readHistoryFile } from '../history/history-file.js';
import { momentsOf } from '../history/timeline.js';

/** A run's history from a file. Any error names the file. */
export async function loadHistory(file: string, codecs: readonly PayloadCodec[]): Promise<History> {
  const history = readHistoryFile(file);
  try {
    await decodePayloads(history, codecs);
    momentsOf(history);
    return history;
  } catch (error) {
    throw new UsageError(`${file}: ${messageOf(error)}`);
  }
}

import type { PayloadCodec } from '@temporalio/common';
import { messageOf, UsageError } from '../agent/errors.js';
import { decodePayloads, type History } from '../trace/history.js';
import { readHistoryFile } from '../trace/history-file.js';
import { momentsOf } from '../trace/moments.js';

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

import { messageOf, UsageError } from '../basics/errors.js';
import { decodePayloads } from '../history/decode.js';
import type { History } from '../history/history.js';
import { readHistoryFile } from '../history/history-file.js';
import { timelineOf } from '../history/timeline.js';
import { loadConverter } from './codecs.js';
import type { ServerFlags } from './options.js';
import { namespaceOf } from './server.js';

/** Gives the function that reads a run's history from a file. Any error of that function names the file. */
export async function historyLoader(flags: ServerFlags): Promise<(file: string) => Promise<History>> {
  const converter = await loadConverter(flags.codec);
  const namespace = flags.codec ? namespaceOf(flags) : undefined;
  return async (file) => {
    const history = readHistoryFile(file);
    try {
      await decodePayloads(history, converter, namespace);
      timelineOf(history);
      return history;
    } catch (error) {
      throw new UsageError(`${file}: ${messageOf(error)}`);
    }
  };
}

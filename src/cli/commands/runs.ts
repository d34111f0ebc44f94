import { listRuns, type RunFilter, type RunSummary } from '../../client/listing.js';
import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable, tell } from '../output.js';
import { withTemporal } from '../server.js';
import { onUnreadable } from '../unreadable.js';

const waitsFor = (requests: number) => `open (waits for ${requests > 1 ? `${requests} approvals` : 'approval'})`;

export default (flags: ServerFlags & JsonFlag & RunFilter & { limit: number }) =>
  withTemporal(flags, async (temporal) => {
    const runs: RunSummary[] = [];
    for await (const run of listRuns(temporal, flags)) {
      if (runs.length === flags.limit) {
        tell(`Showing the first ${flags.limit}. --limit gives more.`);
        break;
      }
      runs.push(run);
      if (run.unreadable !== undefined) onUnreadable({ id: run.id, reason: run.unreadable });
    }
    if (flags.json) return printJson(runs);
    // The firings of a cron schedule share an id, and `trace --run-id` tells them apart.
    const columns = new Set(runs.map(({ id }) => id)).size < runs.length ? 5 : 4;
    const rows = runs.map(({ id, runId, agent, ended, requests, startedAt }) =>
      [id, agent, requests.length > 0 ? waitsFor(requests.length) : ended, startedAt, runId]
        .slice(0, columns)
        .map((cell) => oneLine(cell)),
    );
    printTable(['ID', 'AGENT', 'ENDED', 'STARTED', 'RUN ID'].slice(0, columns), rows, 'No runs match.');
  });

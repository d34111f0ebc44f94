import type { RunFilter, RunSummary } from '../../client/listing.js';
import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable, tell } from '../output.js';
import { withClient } from '../server.js';

export default (flags: ServerFlags & JsonFlag & RunFilter & { limit: number }) =>
  withClient(flags, async (client) => {
    const runs: RunSummary[] = [];
    for await (const run of client.runs(flags)) {
      if (runs.length === flags.limit) {
        tell(`Showing the first ${flags.limit}. --limit gives more.`);
        break;
      }
      runs.push(run);
    }
    if (flags.json) return printJson(runs);
    const rows = runs.map(({ id, agent, ended, waiting, startedAt }) =>
      [id, agent, waiting ? 'open (waits for approval)' : ended, startedAt].map((cell) => oneLine(cell)),
    );
    printTable(['ID', 'AGENT', 'ENDED', 'STARTED'], rows, 'No runs match.');
  });

import { listApprovals } from '../../client/approvals.js';
import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable } from '../output.js';
import { withTemporal } from '../server.js';
import { onUnreadable } from '../unreadable.js';

export default (flags: ServerFlags & JsonFlag & { agent?: string }) =>
  withTemporal(flags, async (temporal) => {
    const requests = await listApprovals(temporal, flags.agent, onUnreadable);
    if (flags.json) return printJson(requests);
    // Nothing is cut short: a person decides on what is shown.
    const rows = requests.map(({ id, tool, args, reason, deadline }) =>
      [id, deadline, tool, JSON.stringify(args), reason].map((cell) => oneLine(cell, Infinity)),
    );
    printTable(['ID', 'DEADLINE', 'TOOL', 'ARGUMENTS', 'REASON'], rows, 'Nothing waits for approval.');
  });

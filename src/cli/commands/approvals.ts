import { listApprovals } from '../../client/approvals.js';
import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable } from '../output.js';
import { whoMayApprove } from '../requests.js';
import { withTemporal } from '../server.js';
import { onUnreadable } from '../unreadable.js';

export default (flags: ServerFlags & JsonFlag & { agent?: string }) =>
  withTemporal(flags, async (temporal) => {
    const requests = await listApprovals(temporal, flags.agent, onUnreadable);
    if (flags.json) return printJson(requests);
    // Nothing is cut short: a person decides on what is shown.
    const namesPeople = requests.some(({ from, count = 1, user }) => from || count > 1 || user !== undefined);
    const ifNamed = (cells: string[]) => (namesPeople ? cells : []);
    const rows = requests.map((request) => {
      const { id, deadline, approvedBy, message, tool, args, reason } = request;
      const people = ifNamed([whoMayApprove(request), approvedBy?.join(', ') || '-', String(message ?? '-')]);
      return [id, deadline, ...people, tool, JSON.stringify(args), reason].map((cell) => oneLine(cell, Infinity));
    });
    const header = ['ID', 'DEADLINE', ...ifNamed(['FROM', 'APPROVED BY', 'MESSAGE']), 'TOOL', 'ARGUMENTS', 'REASON'];
    printTable(header, rows, 'Nothing waits for approval.');
  });

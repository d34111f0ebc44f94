import { formatDuration } from '../../basics/duration.js';
import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable } from '../output.js';
import { withClient } from '../server.js';
import { onUnreadable } from '../unreadable.js';

export default (flags: ServerFlags & JsonFlag) =>
  withClient(flags, async (client) => {
    const budgets = await client.budgets({ onUnreadable });
    if (flags.json) return printJson(budgets);
    const rows = budgets.map(({ rule, key, used, max, left, windowMs }) =>
      [rule, key, used, max, left, formatDuration(windowMs)].map((cell) => oneLine(String(cell))),
    );
    printTable(['RULE', 'KEY', 'USED', 'MAX', 'LEFT', 'WINDOW'], rows, 'No shared budget holds anything.');
    for (const { rule, key, broken } of budgets) {
      if (broken) console.log(oneLine(`Broken: ${rule} for ${key} refuses every call. ${broken}`));
    }
  });

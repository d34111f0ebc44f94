import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable } from '../output.js';
import { withClient } from '../server.js';
import { onUnreadable } from '../unreadable.js';

export default (flags: ServerFlags & JsonFlag & { agent?: string }) =>
  withClient(flags, async (client) => {
    const writes = await client.unknowns({ agent: flags.agent, onUnreadable });
    if (flags.json) return printJson(writes);
    const rows = writes.map(({ id, at, tool, args, idempotencyKey, error }) => [
      ...[id, at, tool, JSON.stringify(args), idempotencyKey].map((cell) => oneLine(cell, Infinity)),
      oneLine(error),
    ]);
    printTable(['ID', 'AT', 'TOOL', 'ARGUMENTS', 'KEY', 'ERROR'], rows, 'No write has an unknown outcome.');
  });

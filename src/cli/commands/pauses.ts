import { oneLine } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { printJson, printTable } from '../output.js';
import { withClient } from '../server.js';

export default (flags: ServerFlags & JsonFlag & { agent?: string }) =>
  withClient(flags, async (client) => {
    const pauses = await client.pauses({ agent: flags.agent });
    if (flags.json) return printJson(pauses);
    const rows = pauses.map(({ agent, tool, by, at }) => [agent, tool ?? '(all)', by, at].map((cell) => oneLine(cell)));
    printTable(['AGENT', 'TOOL', 'BY', 'SINCE'], rows, 'Nothing is paused.');
  });

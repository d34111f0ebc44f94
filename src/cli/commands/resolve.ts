import { UsageError } from '../../basics/errors.js';
import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';

export default function resolve(id: string, flags: ServerFlags & { by: string; happened?: true; notHappened?: true }) {
  const { by, happened = false, notHappened = false } = flags;
  if (happened === notHappened) throw new UsageError('Give either --happened or --not-happened.');
  return withClient(flags, async (client) => {
    await client.resolve(id, { happened, by });
    tell(`Resolved ${oneLine(id)}: it ${happened ? 'happened' : 'did not happen, and its holds are free'}.`);
  });
}

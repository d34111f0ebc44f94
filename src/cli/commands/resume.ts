import { describePause, type ResumeOptions } from '../../client/pauses.js';
import type { ServerFlags } from '../options.js';
import { colors, tell } from '../output.js';
import { withClient } from '../server.js';

export default (agent: string, { tool = null, by, ...flags }: ServerFlags & ResumeOptions) =>
  withClient(flags, async (client) => {
    await client.resume(agent, { tool, by });
    tell(`${describePause({ agent, tool })} is resumed. Calls that waited are judged again within 30 seconds.`);
    for (const other of await client.pauses({ agent })) tell(colors.yellow(`${describePause(other)} is still paused.`));
  });

import { describePause, type PauseOptions } from '../../client/pauses.js';
import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';

export default (agent: string, flags: ServerFlags & PauseOptions) =>
  withClient(flags, async (client) => {
    const pause = await client.pause(agent, { tool: flags.tool, by: flags.by, force: flags.force });
    tell(
      `${describePause(pause)} is paused, by ${oneLine(pause.by)} since ${pause.at}. Its writes wait for \`resume\`.`,
    );
  });

import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';
import { answered } from '../watch.js';

export default (id: string, flags: ServerFlags) =>
  withClient(flags, async (client) => {
    await answered(client, id, () => client.interrupt(id));
    tell(`Any exchange under way in ${oneLine(id)} ends, once a write in flight has landed. The conversation goes on.`);
  });

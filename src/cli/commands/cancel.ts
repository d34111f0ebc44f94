import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';

export default (id: string, flags: ServerFlags) =>
  withClient(flags, async (client) => {
    await client.cancel(id);
    tell(`Asked run ${oneLine(id)} to end. It does once a worker has seen any write in flight land.`);
  });

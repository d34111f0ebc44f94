import type { JsonFlag, ServerFlags } from '../options.js';
import { announce, report, showExchange } from '../progress.js';
import { withClient } from '../server.js';
import { answered } from '../watch.js';

export default (id: string, message: string, flags: ServerFlags & JsonFlag) =>
  withClient(flags, async (client, server) => {
    const exchange = await answered(client, id, () => client.post(id, message));
    announce(server, id);
    return report(await showExchange(client, id, exchange), flags);
  });

import { checkMessage } from '../../core/input.js';
import { attachmentOf } from '../attachments.js';
import type { MessageFlags, ServerFlags } from '../options.js';
import { announce, report, showExchange } from '../progress.js';
import { withClient } from '../server.js';
import { answered } from '../watch.js';

export default function send(id: string, text: string, flags: ServerFlags & MessageFlags) {
  const { attachments } = checkMessage({ text, attachments: flags.attach?.map(attachmentOf) });
  return withClient(flags, async (client, server) => {
    const exchange = await answered(client, id, () => client.post(id, text, { attachments }));
    announce(server, id);
    return report(await showExchange(client, id, exchange), flags);
  });
}

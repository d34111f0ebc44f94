import { once } from 'node:events';
import { type PersonFlags, withConsole } from '../console-server.js';
import type { ServerFlags } from '../options.js';
import { print } from '../output.js';
import { withClient } from '../server.js';

export default async function serveConsole(flags: ServerFlags & PersonFlags & { port?: number }): Promise<void> {
  const { port, role, tenant } = flags;
  const settings = { ...flags, staysUp: true };
  await withClient(settings, (agents, { ui }) => {
    const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
    return withConsole({ agents, ui, port, role, tenant, announce: print }, () => stopped);
  });
}

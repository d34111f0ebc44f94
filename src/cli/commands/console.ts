import { once } from 'node:events';
import { withConsole } from '../console-server.js';
import type { ServerFlags } from '../options.js';
import { print } from '../output.js';
import { withClient } from '../server.js';

export default async function serveConsole(flags: ServerFlags & { port?: number }): Promise<void> {
  const settings = { ...flags, staysUp: true };
  await withClient(settings, (agents, { ui }) => {
    const stopped = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
    return withConsole({ agents, ui, port: flags.port, announce: print }, () => stopped);
  });
}

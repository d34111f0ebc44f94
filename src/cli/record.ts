// Where `trace`, `audit` and `backtest` read from: the server, an archive beside it, or an archive alone.
import { Client, Connection } from '@temporalio/client';
import type { ArchiveFolder, ArchiveState } from '../archive/folder.js';
import { UsageError } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import { LARGE_MESSAGES } from '../history/pages.js';
import { loadConverter } from './codecs.js';
import type { ServerFlags } from './options.js';
import { tell } from './output.js';
import { hasServer, NoServer, namespaceOf, withClient, withTemporal } from './server.js';

export type RecordFlags = ServerFlags & { archive?: string };

/** Throws a `UsageError` unless the folder is the archive of this namespace. */
export async function archiveOf(folder: ArchiveFolder, namespace: string): Promise<ArchiveState> {
  const state = await folder.expect();
  if (state.namespace === namespace) return state;
  throw new UsageError(`${folder.root} is the archive of the namespace ${state.namespace}, and not of ${namespace}.`);
}

export async function withRecord<Result>(
  given: RecordFlags,
  use: (client: AgentClient) => Promise<Result>,
): Promise<Result> {
  if (given.archive === undefined) return withClient(given, use);
  const [{ ArchiveFolder }, { withArchive }, { AgentClient }] = await Promise.all([
    import('../archive/folder.js'),
    import('../archive/overlay.js'),
    import('../client/agent-client.js'),
  ]);
  const folder = new ArchiveFolder(given.archive);
  const { tenant, ...flags } = { namespace: (await folder.expect()).namespace, ...given };
  const state = await archiveOf(folder, namespaceOf(flags));
  function read(temporal: Client, alone: boolean) {
    const client = new AgentClient(withArchive(temporal, folder, state, { alone }));
    return use(tenant === undefined ? client : client.forTenant(tenant));
  }
  try {
    if (await hasServer(flags)) return await withTemporal(flags, (temporal) => read(temporal, false));
  } catch (error) {
    if (!(error instanceof NoServer)) throw error;
  }
  const asOf = state.complete && `, which has what had closed by ${new Date(state.complete.until).toISOString()}`;
  tell(`No Temporal server answers, so this is from the archive alone${asOf ?? ''}.`);
  // A lazy connection that is never used is never opened.
  const connection = Connection.lazy({ channelArgs: LARGE_MESSAGES });
  return read(
    new Client({ connection, namespace: state.namespace, dataConverter: await loadConverter(flags.codec) }),
    true,
  );
}

import { existsSync } from 'node:fs';
import { Client, Connection, type ConnectionLike } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { type ClientConnectConfig, loadClientConnectConfig } from '@temporalio/envconfig';
import { messageOf, UsageError } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import { webUiUrl } from '../client/web-ui.js';
import { hasStatus } from '../history/grpc.js';
import { LARGE_MESSAGES } from '../history/pages.js';
import { loadConverter } from './codecs.js';
import { joinEmbedded, type Lease, startEmbedded } from './embedded/lease.js';
import { isListening, LOOPBACK, TEMPORAL_PORT } from './embedded/ports.js';
import { STATE } from './embedded/state.js';
import type { ServerFlags } from './options.js';
import { tell } from './output.js';

/** The Temporal server that a command works with. */
export interface Server {
  connection: ClientConnectConfig['connectionOptions'] & { address: string };
  namespace: string;
  dataConverter: DataConverter;
  /** The Web UI, if its address is known. */
  ui: string | undefined;
}

function settingsOf({ profile }: ServerFlags): ClientConnectConfig {
  try {
    return loadClientConnectConfig({ profile });
  } catch (error) {
    throw new UsageError(`Temporal's settings cannot be read: ${messageOf(error)}`);
  }
}

export const namespaceOf = (flags: ServerFlags): string => flags.namespace ?? settingsOf(flags).namespace ?? 'default';

/** The dev server's Web UI is 1000 ports above it. */
function guessUi(address: string): string | undefined {
  const port = /^(?:localhost|127\.0\.0\.1):(\d+)$/.exec(address)?.[1];
  return process.env.LOOP_VETO_UI_URL || (port && `http://localhost:${Number(port) + 1000}`);
}

async function embedded(staysUp: boolean): Promise<Lease | undefined> {
  // In this order: what listens on the usual port may be this folder's own server, which needs a lease.
  const usualPortTaken = await isListening(TEMPORAL_PORT);
  return (await joinEmbedded(tell)) ?? (usualPortTaken ? undefined : startEmbedded(staysUp, tell));
}

/** Finds a server, or starts the embedded one for as long as `use` runs. One that stays up takes the usual ports. */
export async function withServer<Result>(
  flags: ServerFlags & { staysUp?: boolean },
  use: (server: Server) => Promise<Result>,
): Promise<Result> {
  const settings = settingsOf(flags);
  const dataConverter = await loadConverter(flags.codec);
  const named = flags.address ?? settings.connectionOptions.address;
  const lease = named ? undefined : await embedded(flags.staysUp ?? false);
  const address = named || lease?.address || `${LOOPBACK}:${TEMPORAL_PORT}`;
  const server = {
    connection: { ...(!lease && settings.connectionOptions), address },
    namespace: namespaceOf(flags),
    dataConverter,
    ui: lease?.ui ?? guessUi(address),
  };
  const lost = lease?.lost.then(() => Promise.reject(new Error('The embedded server has stopped.')));
  try {
    return await Promise.race([use(server), ...(lost ? [lost] : [])]);
  } finally {
    await lease?.release();
  }
}

export class NoServer extends Error {}

/** Whether there may be a server to read from. A new embedded one would have nothing. */
export const hasServer = async (flags: ServerFlags): Promise<boolean> =>
  !!(flags.address ?? settingsOf(flags).connectionOptions.address) ||
  existsSync(STATE.database) ||
  isListening(TEMPORAL_PORT);

/** Connects, and makes sure of the namespace, so that a mistake shows here and not as a wait. */
export async function connect<C extends ConnectionLike>(server: Server, open: () => Promise<C>) {
  const { namespace, dataConverter } = server;
  const { address } = server.connection;
  const connection = await open().catch((error: unknown) => {
    const [cause] = messageOf(error).split('\n');
    throw new NoServer(
      `No Temporal server answers at ${address} (${cause?.slice(0, 200)}). Check the address, or start one with \`loop-veto dev\`.`,
    );
  });
  await connection.workflowService.describeNamespace({ namespace }).catch((error: unknown) => {
    const missing = hasStatus(error, 'NOT_FOUND');
    throw missing ? new UsageError(`The server at ${address} has no namespace ${namespace}.`) : error;
  });
  return { connection, temporal: new Client({ connection, namespace, dataConverter }) };
}

export const withTemporal = <Result>(flags: ServerFlags, use: (temporal: Client, server: Server) => Promise<Result>) =>
  withServer(flags, async (server) => {
    const options = { ...server.connection, channelArgs: LARGE_MESSAGES, connectTimeout: 5000 };
    const { connection, temporal } = await connect(server, () => Connection.connect(options));
    const scoped = async (tenant: string) => (await import('../client/tenants.js')).scopedTo(temporal, tenant);
    try {
      return await use(flags.tenant === undefined ? temporal : await scoped(flags.tenant), server);
    } finally {
      await connection.close();
    }
  });

/** `AgentClient` brings most of the library with it, which a command that only lists need not wait for. */
export const withClient = <Result>(flags: ServerFlags, use: (client: AgentClient, server: Server) => Promise<Result>) =>
  withTemporal(flags, async (temporal, server) => {
    const { AgentClient } = await import('../client/agent-client.js');
    return use(new AgentClient(temporal), server);
  });

export const linkTo = ({ ui, namespace }: Server, id: string): string | undefined => ui && webUiUrl(ui, namespace, id);

import { once } from 'node:events';
import net from 'node:net';
import getPort, { clearLockedPorts } from 'get-port';

export const LOOPBACK = '127.0.0.1';
export const TEMPORAL_PORT = 7233;

/** A free loopback port: the preferred one, or else any. */
export function freePort(preferred = 0): Promise<number> {
  // For a while `getPort` does not give the same port again, but a server that restarts wants the one that it had.
  if (preferred) clearLockedPorts();
  return getPort({ host: LOOPBACK, port: preferred });
}

export async function isListening(port: number): Promise<boolean> {
  const socket = net.connect(port, LOOPBACK);
  const connected = await once(socket, 'connect').then(
    () => true,
    () => false,
  );
  socket.destroy();
  return connected;
}

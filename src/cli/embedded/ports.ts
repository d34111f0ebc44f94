import { once } from 'node:events';
import net from 'node:net';

export const LOOPBACK = '127.0.0.1';
export const TEMPORAL_PORT = 7233;

/** A free loopback port: the preferred one, or else any. */
export async function freePort(preferred = 0): Promise<number> {
  const server = net.createServer();
  try {
    await once(server.listen(preferred, LOOPBACK), 'listening');
  } catch (error) {
    if (preferred === 0) throw error;
    return freePort();
  }
  const { port } = server.address() as net.AddressInfo;
  await once(server.close(), 'close');
  return port;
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

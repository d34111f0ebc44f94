// The process that owns a folder's embedded server. Each command holds a socket to it, and the server
// stops when the last one closes. So commands share one server, and one that is killed leaves none behind.
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import lockfile from 'proper-lockfile';
import { messageOf } from '../../basics/errors.js';
import { type DevServer, startDevServer } from './dev-server.js';
import { findTemporalCli } from './find-cli.js';
import { isListening, LOOPBACK, TEMPORAL_PORT } from './ports.js';
import { type KeeperNews, STATE } from './state.js';

const FIRST_COMMAND_MS = 10_000;

// Only the holder of the lock may open the database. A machine that sleeps does not lose it.
await lockfile
  .lock(STATE.database, { realpath: false, stale: 5000, onCompromised() {} })
  .catch((error: { code?: string }) => (error.code === 'ELOCKED' ? process.exit(0) : Promise.reject(error)));

const commands = new Set<net.Socket>();
let latest: KeeperNews | undefined;
let server: Promise<DevServer | undefined> = Promise.resolve(undefined);

function tell(news: KeeperNews, to: Iterable<net.Socket> = commands): void {
  latest = news;
  for (const socket of to) socket.write(`${JSON.stringify(news)}\n`);
}

/** The last command's socket closes when this process exits, which is how it knows that the server is gone. */
async function quit(): Promise<void> {
  door.close();
  const running = await server;
  await running?.stop();
  if (running) fs.rmSync(STATE.running, { force: true });
  process.exit(0);
}

function admit(socket: net.Socket): void {
  const leave = () => {
    if (!commands.delete(socket)) return;
    if (commands.size > 0) socket.destroy();
    else void quit();
  };
  commands.add(socket.on('end', leave).on('error', leave).resume());
  if (latest) tell(latest, [socket]);
}

async function refuseIfOrphaned(): Promise<void> {
  if (!fs.existsSync(STATE.running)) return;
  const { pid, port } = JSON.parse(fs.readFileSync(STATE.running, 'utf8'));
  if (!(await isListening(port))) return;
  throw new Error(
    `A Temporal server (process ${pid}) may still have ${STATE.database} open. Stop it, or delete ${STATE.running}.`,
  );
}

async function start(cli: string): Promise<DevServer> {
  const started = await startDevServer(cli, STATE.database, process.argv.includes('--usual-ports') ? TEMPORAL_PORT : 0);
  fs.writeFileSync(STATE.running, JSON.stringify({ pid: started.pid, port: started.port }));
  tell({ address: `${LOOPBACK}:${started.port}`, ui: `http://${LOOPBACK}:${started.uiPort}` });
  void started.exited.then(quit);
  return started;
}

fs.rmSync(STATE.socket, { force: true });
const door = net.createServer({ allowHalfOpen: true }, admit);
await once(door.listen(STATE.socket), 'listening');
process.send?.('listening', () => process.disconnect());
process.on('SIGTERM', quit);
setTimeout(() => commands.size === 0 && quit(), FIRST_COMMAND_MS);

try {
  await refuseIfOrphaned();
  const starting = start(await findTemporalCli((news) => tell({ news })));
  server = starting.catch(() => undefined);
  await starting;
} catch (error) {
  tell({ error: messageOf(error) });
}

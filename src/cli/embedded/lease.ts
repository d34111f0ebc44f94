import { fork } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { UsageError } from '../../basics/errors.js';
import packagePaths from '../../files/package-paths.cjs';
import { type KeeperNews, STATE } from './state.js';

/** A share in this folder's embedded server, which runs for as long as any command holds one. */
export interface Lease {
  address: string;
  ui: string;
  /** Resolves if the server goes away while the lease is held. */
  lost: Promise<void>;
  /** Resolves once the server has stopped, if this was the last lease. */
  release(): Promise<void>;
}

const PATIENCE_MS = 30_000;

/** Joins the server that another command in this folder has started, if there is one. */
export async function joinEmbedded(tell: (news: string) => void): Promise<Lease | undefined> {
  const socket = net.connect(STATE.socket).on('error', () => {});
  const closed = new Promise<void>((resolve) => socket.once('close', () => resolve()));
  const connected = new Promise<boolean>((resolve) => socket.once('connect', () => resolve(true)));
  if (!(await Promise.race([connected, closed]))) return undefined;
  let released = false;
  const release = () => {
    released = true;
    socket.resume().end();
    return closed;
  };
  for await (const line of createInterface(socket)) {
    const said: KeeperNews = JSON.parse(line);
    if ('news' in said) tell(said.news);
    else if ('error' in said) throw await release().then(() => new Error(said.error));
    else {
      const lost = new Promise<void>((resolve) => closed.then(() => released || resolve()));
      setImmediate(() => socket.resume());
      return { ...said, lost, release };
    }
  }
  return undefined;
}

export async function startEmbedded(usualPorts: boolean, tell: (news: string) => void): Promise<Lease> {
  if (process.platform === 'win32') {
    throw new UsageError(
      'The embedded server needs Linux or macOS. On Windows, run `temporal server start-dev` in another ' +
        'terminal, give --address, or use WSL.',
    );
  }
  fs.mkdirSync(STATE.folder, { recursive: true });
  fs.writeFileSync(path.join(STATE.folder, '.gitignore'), '*\n');
  // A keeper exits at once if another holds the lock, and that one may be starting or stopping.
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(200)) {
    const keeper = fork(
      path.join(packagePaths.build, 'cli', 'embedded', 'keeper.js'),
      usualPorts ? ['--usual-ports'] : [],
      {
        detached: true,
        execArgv: [],
        stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
      },
    );
    await Promise.race([once(keeper, 'message'), once(keeper, 'exit')]);
    keeper.unref();
    const lease = await joinEmbedded(tell);
    if (lease) return lease;
  }
  throw new Error(`The embedded server did not start. Is ${STATE.folder} writable, or does a stuck command hold it?`);
}

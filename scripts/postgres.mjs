// A scratch PostgreSQL cluster on a free loopback port.
import { execFileSync, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { freePort, LOOPBACK } from '../dist/esm/cli/embedded/ports.js';
import { startDaemon } from './daemon.mjs';

const PROGRAMS = ['initdb', 'postgres', 'pg_isready'];
/** Debian keeps the server's programs off the PATH, in a folder for each version. */
const DEBIAN = '/usr/lib/postgresql';

/** The folder that has PostgreSQL's programs. */
export function findPostgres() {
  const versions = fs.existsSync(DEBIAN) ? fs.readdirSync(DEBIAN).sort((a, b) => b - a) : [];
  const folders = [...(process.env.PATH ?? '').split(path.delimiter), ...versions.map((v) => `${DEBIAN}/${v}/bin`)];
  const found = folders.find((folder) => PROGRAMS.every((name) => fs.existsSync(path.join(folder, name))));
  if (found) return path.resolve(found);
  throw new Error(`PostgreSQL was not found. Install it, and put the folder with ${PROGRAMS.join(', ')} on PATH.`);
}

/** PostgreSQL refuses to run as root. */
function owner() {
  if (process.getuid() !== 0) return { uid: process.getuid(), gid: process.getgid() };
  const [uid, gid] = ['-u', '-g'].map((flag) => Number(execFileSync('id', [flag, 'nobody'])));
  return { uid, gid };
}

/** Makes the cluster in a new folder of `dir`, and starts it. */
export async function startPostgres(bin, dir) {
  const [user, password, port] = ['temporal', randomUUID(), await freePort()];
  const options = { ...owner(), cwd: path.join(dir, 'postgres'), env: {} };
  const passwordFile = path.join(options.cwd, 'password');
  fs.chmodSync(dir, 0o711);
  fs.mkdirSync(options.cwd, 0o700);
  fs.writeFileSync(passwordFile, password);
  for (const file of [options.cwd, passwordFile]) fs.chownSync(file, options.uid, options.gid);
  const flags = [`--username=${user}`, '--pwfile=password', '--auth=scram-sha-256', '--encoding=UTF8', '--no-sync'];
  execFileSync(path.join(bin, 'initdb'), [...flags, 'data'], options);

  const where = ['-h', LOOPBACK, '-p', String(port)];
  const isReady = () => spawnSync(path.join(bin, 'pg_isready'), [...where, '-U', user], options).status === 0;
  const daemon = await startDaemon(path.join(bin, 'postgres'), ['-D', 'data', '-k', '', ...where], options, isReady);
  // This signal ends the cluster's other processes too, and waits for no client.
  return { user, password, port, stop: () => daemon.stop('SIGQUIT') };
}

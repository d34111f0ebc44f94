// A user's folder, whose commands go to the shared server.
import { execFileSync } from 'node:child_process';
import { cliIn, writeFiles } from './cli.js';
import { scratchFolder, shared, unique, until } from './lab.js';

export const env = { TEMPORAL_ADDRESS: shared.address };
export const project = (files = {}, more = {}) => {
  const dir = writeFiles(scratchFolder(), files);
  return { dir, cli: cliIn(dir, { ...env, ...more }), queue: ['--task-queue', unique('queue')] };
};
export const serving = async (command) => {
  await until(() => command.output.stderr.includes('Serving'));
  return { stop: command.stop };
};
export const download = (id, namespace = 'default') =>
  execFileSync(shared.cli, [
    'workflow',
    'show',
    '-w',
    id,
    '-n',
    namespace,
    '-o',
    'json',
    '--address',
    shared.address,
  ]).toString();

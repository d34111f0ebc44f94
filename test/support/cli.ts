import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';

export const ROOT = path.resolve(import.meta.dirname, '../..');
export const example = (name) => path.join(ROOT, 'examples', name);

/** A developer's own settings must not send a test to a real provider or server. */
const CLEAN = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(OPENAI|TEMPORAL|LOOP_VETO)_/.test(name))),
  TEMPORAL_CONFIG_FILE: path.join(ROOT, 'no-such-config.toml'),
};

/** Starts a Node program. The promise gives its status and output, and carries `child` and the output so far. */
export function node(args, { cwd, env }) {
  const child = spawn(process.execPath, args, { cwd, env: { ...CLEAN, ...env }, stdio: ['ignore', 'pipe', 'pipe'] });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text;
    });
  }
  const done = once(child, 'close').then(([status]) => ({ status, ...output, json: () => JSON.parse(output.stdout) }));
  const stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return done;
  };
  return Object.assign(done, { output, stop });
}

export const cliIn =
  (cwd, env) =>
  (...args) =>
    node([path.join(ROOT, 'dist/esm/cli/main.js'), ...args], { cwd, env });

export function writeFiles(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(folder, name)), { recursive: true });
    const isText = typeof content === 'string' || Buffer.isBuffer(content);
    fs.writeFileSync(path.join(folder, name), isText ? content : JSON.stringify(content));
  }
  return folder;
}

export const readLines = (file) =>
  fs.existsSync(file)
    ? fs
        .readFileSync(file, 'utf8')
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
    : [];

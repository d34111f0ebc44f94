import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const START_MS = 180_000;

/** Starts a server and waits until it `isReady`. If it never is, the error has the end of its log. */
export async function startDaemon(program, args, options, isReady) {
  const child = spawn(program, args, { ...options, stdio: ['ignore', 'pipe', 'pipe'] });
  process.prependListener('exit', () => child.kill('SIGINT'));
  let log = '';
  for (const output of [child.stdout, child.stderr]) {
    output.on('data', (chunk) => {
      log = `${log}${chunk}`.slice(-2000);
    });
  }
  const exited = once(child, 'close').then(() => log, String);
  const stop = (signal) => {
    child.kill(signal);
    return exited;
  };
  for (const deadline = Date.now() + START_MS; !(await isReady()); ) {
    const hasExited = await Promise.race([exited.then(() => true), sleep(200)]);
    if (hasExited || Date.now() > deadline) throw new Error(`${program} did not start: ${await stop('SIGKILL')}`);
  }
  return { stop };
}

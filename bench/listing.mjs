// The commands that list runs, from the start of their process to its end.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { address, agents, atOnce, figure, median, seconds, startWorker } from './rig.mjs';

const RUNS = 1000;
const CLI = path.join(import.meta.dirname, '../dist/esm/cli/main.js');

async function list(...args) {
  const flags = ['--json', '--address', address, '--namespace', 'default'];
  const { stdout } = await promisify(execFile)(process.execPath, [CLI, ...args, ...flags], { maxBuffer: Infinity });
  assert.equal(JSON.parse(stdout).length, RUNS);
}

/** 1,000 runs that all wait for approval, which is the most that either command has to read. */
export async function listing() {
  const worker = startWorker('loop-veto');
  await atOnce(50, RUNS, () => worker.start('waiting', 1));
  while ((await agents.approvals()).length < RUNS) await sleep(3000);
  await worker.stop();
  for (const command of [['runs', '--limit', String(RUNS)], ['approvals']]) {
    const times = [];
    while (times.length < 5) times.push(await seconds(() => list(...command)));
    console.log(`${command.join(' ')}: median ${figure(median(times))} s, slowest ${figure(Math.max(...times))} s`);
  }
}

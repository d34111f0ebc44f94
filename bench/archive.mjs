// The time and memory that `archive` takes for 1,000 runs and for ten times as many, and for a second pass over each.
// Usage: npm run bench:archive [-- runs]
import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { timesLimit } from 'async';
import { address, agents, figure, seconds, server, startWorker, table, temporal } from './rig.mjs';

const FEW = Number(process.argv[2] ?? 1000);
const cli = new URL('../dist/esm/cli/main.js', import.meta.url).pathname;
const PRINTS_PEAK = "data:text/javascript,process.on('exit',()=>console.error(process.resourceUsage().maxRSS))";
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'archive-'));

async function archive(folder) {
  let peakKb;
  const args = ['--import', PRINTS_PEAK, cli, 'archive', path.join(scratch, folder), '--address', address];
  const time = await seconds(async () => {
    peakKb = Number((await promisify(execFile)(process.execPath, args)).stderr);
  });
  return { time, mb: peakKb / 1024 };
}

const taskQueue = randomUUID();
const worker = startWorker('loop-veto', { taskQueue });
try {
  await worker.ready;
  const row = table('Runs', 'First pass, s', 'ms a run', 'Peak memory, MB', 'Second pass, s');
  let made = 0;
  for (const runs of [FEW, 10 * FEW]) {
    const run = async () =>
      (await agents.start('write', { taskQueue, prompt: 'Fetch pages: 1 of 16 bytes.' })).result();
    await timesLimit(runs - made, 50, async () => run());
    made = runs;
    while ((await temporal.workflow.count("ExecutionStatus = 'Completed'")).count < runs) await sleep(500);
    const [first, second] = [await archive(String(runs)), await archive(String(runs))];
    row(runs.toLocaleString('en'), ...[first.time, (1000 * first.time) / runs, first.mb, second.time].map(figure));
  }
} finally {
  await worker.stop();
  await server.stop();
  fs.rmSync(scratch, { recursive: true });
}
process.exit();

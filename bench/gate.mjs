// A gated call to an instant tool, against a bare workflow's update that runs one activity, and late in a long run.
// Usage: npm run bench:gate [-- calls]
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import os from 'node:os';
import { agents, figure, median, seconds, server, startWorker, table } from './rig.mjs';

const LATE = Number(process.argv[2] ?? 5000);
/** Calls 5 to 15 of each of several new runs stand for call 10. As many calls of the long run lie around `LATE`. */
const [FIRST, LAST] = [5, 15];
const RUNS = Math.min(20, Math.ceil(LATE / 50));
const SAMPLES = RUNS * (LAST - FIRST + 1);
const args = { bytes: 16 };

const taskQueue = randomUUID();
const [ours, floor] = [startWorker('loop-veto', { taskQueue }), startWorker('update')];

/** Each of these begins a run, and gives the function that makes its next call. */
function gatedRun() {
  const id = randomUUID();
  return async () => (await agents.call('write', { id, taskQueue, tool: 'fetch_page', args })).result;
}

async function bareRun() {
  const handle = await floor.start('run', 0);
  return () => handle.executeUpdate('call', { args: [args] });
}

const timed = async (call) => 1000 * (await seconds(async () => assert.equal(await call(), 'x'.repeat(args.bytes))));

async function repeat(count, call) {
  for (let made = 0; made < count; made++) await timed(call);
}

try {
  assert.ok(Number.isInteger(LATE) && LATE >= 50, 'The number of calls must be 50 or more.');
  console.log(`${os.availableParallelism()} cores of ${os.cpus()[0].model}, Node ${process.versions.node}`);
  await Promise.all([ours.ready, floor.ready]);
  const long = gatedRun();
  await repeat(LATE - Math.ceil(SAMPLES / 2), long);
  // That has warmed our worker up, so the other is warmed up too.
  await repeat(Math.min(LATE, 500), await bareRun());

  // The three take turns, so that a change in the machine's load falls on all of them.
  const times = { bare: [], early: [], late: [] };
  for (let run = 0; run < RUNS; run++) {
    const calls = { bare: await bareRun(), early: gatedRun(), late: long };
    await repeat(FIRST - 1, calls.bare);
    await repeat(FIRST - 1, calls.early);
    for (let number = FIRST; number <= LAST; number++) {
      // The order shifts, because a call can leave the server work that the next one pays for.
      const order = Object.keys(calls);
      order.push(...order.splice(0, (run + number) % order.length));
      for (const name of order) times[name].push(await timed(calls[name]));
    }
  }

  const [bare, early, late] = Object.values(times).map(median);
  const row = table('Call', `Median of ${SAMPLES}, ms`, 'Ratio', 'Target');
  row('A bare update with one activity', figure(bare), '', '');
  row('Gated call 10', figure(early), `${figure(early / bare)} of the bare update`, 'at most 1.5');
  row(`Gated call ${LATE.toLocaleString('en')}`, figure(late), `${figure(late / early)} of call 10`, 'at most 1.3');
} finally {
  await Promise.all([ours.stop(), floor.stop()]);
  await server.stop();
}
process.exit();

// What the guards that reach outside a run cost. The runs with and without them take turns in every round.
import assert from 'node:assert/strict';
import { agents, atOnce, figure, median, newServer, seconds, startWorker, table, temporal } from './rig.mjs';

const [WARM_UP, RUNS] = [48, 150];
/** By the number of workers. With 16, a round takes over a minute. */
const ROUNDS = { 1: 7, 16: 3 };

const ratioOf = (some, others) => median(some.map((each, round) => each / others[round])).toFixed(2);

async function inRounds(rounds, kinds, measure) {
  const samples = kinds.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, kind] of kinds.entries()) samples[index].push(await measure(kind));
  return samples;
}

/** Calls a second in rounds of 150 four-turn runs, 50 at once, for two kinds of run. */
async function callsASecond(workers, kinds) {
  let started = 0;
  const run = (type) => () => workers[started++ % workers.length].run(type, 4);
  for (const type of kinds) await atOnce(16, WARM_UP, run(type));
  const rates = await inRounds(
    ROUNDS[workers.length],
    kinds,
    async (type) => (4 * RUNS) / (await seconds(() => atOnce(50, RUNS, run(type)))),
  );
  await Promise.all(workers.map((worker) => worker.stop()));
  return rates;
}

/** Without and with a shared budget under one key. The floor sends a bare workflow an update for its calls. */
export async function ledger() {
  const row = table('Contender', 'Workers', 'Calls a second, no shared budget', 'One key for all', 'Ratio', 'ms added');
  for (const [contender, kinds] of Object.entries({ floor: ['run', 'counted'], 'loop-veto': ['write', 'shared'] })) {
    for (const size of [1, 16]) {
      await newServer();
      const workers = Array.from({ length: size }, () => startWorker(contender));
      if (contender === 'floor')
        await temporal.workflow.start('counter', {
          workflowId: 'counter',
          taskQueue: workers[0].taskQueue,
          priority: { priorityKey: 1 },
        });
      const [none, oneKey] = await callsASecond(workers, kinds);
      const added = median(oneKey.map((rate, round) => 1000 / rate - 1000 / none[round]));
      row(contender, size, figure(median(none)), figure(median(oneKey)), ratioOf(oneKey, none), added.toFixed(1));
      if (contender !== 'floor') assert.equal((await agents.budgets())[0].used, 4 * (WARM_UP + ROUNDS[size] * RUNS));
    }
  }
}

/** Runs of one refund, one at a time, each for a new order: 61 rounds after 20 to warm up. */
export async function refund() {
  const worker = startWorker('loop-veto');
  let order = 0;
  const ms = async (type) => 1000 * (await seconds(() => worker.run(type, 1, ++order)));
  await inRounds(20, ['bare', 'refund'], ms);
  const [bare, guarded] = await inRounds(61, ['bare', 'refund'], ms);
  const row = table('ms a run', 'No hooks', 'A look-up, a lock and a shared budget', 'Ratio');
  row('loop-veto', figure(median(bare)), figure(median(guarded)), ratioOf(guarded, bare));
  const [{ used }] = await agents.budgets();
  assert.equal(used, 81);
  await worker.stop();
}

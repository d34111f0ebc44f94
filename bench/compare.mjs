// loop-veto beside two bare workflows and Temporal's two agent plugins. Contenders take turns in every round.
import { atOnce, figure, median, megabytes, newServer, PEERS, seconds, startWorker, typeFor } from './rig.mjs';

const COLUMNS = ['floor', 'journal', ...PEERS, 'loop-veto'];

const TARGETS = {
  'ms a turn': 0.77,
  'ms a turn, local read': 0.7,
  'runs a second': 1.6,
  'worker CPU ms a run': 0.57,
  'worker peak MB': 0.44,
  'start to first result, s': 1,
};

/** A peer's worker has one agent, so ours loads no more where memory and start-up count. */
const withOneAgent = (contender) => startWorker(contender, contender === 'loop-veto' ? { agents: ['write'] } : {});

function tabulate(samples) {
  console.log(`| Measure | ${COLUMNS.join(' | ')} | Against the best peer | Target |`);
  console.log(`|${' --- |'.repeat(COLUMNS.length + 3)}`);
  for (const [measure, byContender] of samples) {
    const cell = (values) =>
      values ? `${figure(median(values))} (${figure(Math.min(...values))}–${figure(Math.max(...values))})` : '';
    const moreIsBetter = measure === 'runs a second';
    const peers = PEERS.map((peer) => median(samples.get(measure.replace(', local read', ''))[peer]));
    const ratio = median(byContender['loop-veto']) / (moreIsBetter ? Math.max(...peers) : Math.min(...peers));
    const met = moreIsBetter ? ratio >= TARGETS[measure] : ratio <= TARGETS[measure];
    const target = `${moreIsBetter ? '≥' : '≤'} ${TARGETS[measure]}, ${met ? 'met' : 'missed'}`;
    console.log(
      `| ${measure} | ${COLUMNS.map((name) => cell(byContender[name])).join(' | ')} | ${ratio.toFixed(2)} | ${target} |`,
    );
  }
}

async function measure(take) {
  const samples = new Map();
  await take((what, contender, value) => {
    process.stderr.write('.');
    const row = samples.get(what) ?? {};
    samples.set(what, { ...row, [contender]: [...(row[contender] ?? []), value] });
  });
  process.stderr.write('\n');
  tabulate(samples);
}

/** Builds each bundle, so that no measure includes that. */
export async function prebuild() {
  for (const [contender, start] of [...COLUMNS.map((name) => [name, withOneAgent]), ['loop-veto', startWorker]]) {
    const worker = start(contender);
    await worker.run(typeFor(contender), 1);
    await worker.stop();
  }
}

/** 10-turn runs, one at a time: 31 rounds after 10 to warm up. */
export const latency = () =>
  measure(async (add) => {
    const workers = Object.fromEntries(COLUMNS.map((contender) => [contender, startWorker(contender)]));
    const entries = [
      ...COLUMNS.map((name) => ['ms a turn', name, typeFor(name)]),
      ['ms a turn, local read', 'loop-veto', 'local'],
    ];
    for (let round = -10; round < 31; round++) {
      for (const [what, contender, type] of entries) {
        const took = await seconds(() => workers[contender].run(type, 10));
        if (round >= 0) add(what, contender, (took * 1000) / 10);
      }
    }
    await Promise.all(Object.values(workers).map((worker) => worker.stop()));
  });

/** 200 four-turn runs, 50 at once, on a new server and a new worker that have done 20: 3 rounds. */
export const throughput = () =>
  measure(async (add) => {
    for (let round = 0; round < 3; round++) {
      for (const contender of COLUMNS) {
        // A server goes on working through the timers of runs that have closed.
        await newServer();
        const worker = withOneAgent(contender);
        const run = () => worker.run(typeFor(contender), 4);
        await atOnce(10, 20, run);
        const before = await worker.usage();
        add('runs a second', contender, 200 / (await seconds(() => atOnce(50, 200, run))));
        const after = await worker.usage();
        add('worker CPU ms a run', contender, (after.cpuMs - before.cpuMs) / 200);
        add('worker peak MB', contender, after.peakMb);
        await worker.stop();
      }
    }
  });

/** From forking a worker to the result of a one-turn run: 5 rounds. */
export const startup = () =>
  measure(async (add) => {
    for (let round = 0; round < 5; round++) {
      for (const contender of COLUMNS) {
        const worker = withOneAgent(contender);
        add('start to first result, s', contender, await seconds(() => worker.run(typeFor(contender), 1)));
        await worker.stop();
      }
    }
  });

/** The size of a history with results of 2 KB. The peers stop at 200 turns, close to the server's limit. */
export async function history() {
  for (const contender of COLUMNS) {
    const worker = startWorker(contender);
    for (const turns of contender === 'loop-veto' ? [200, 500] : [200]) {
      const size = await worker.run(typeFor(contender), turns, 2048).then(
        async (handle) => `${figure(await megabytes(handle))} MB`,
        (error) => `did not finish (${error.cause?.message ?? error.message})`,
      );
      console.log(`${contender}, ${turns} turns: ${size}`);
    }
    await worker.stop();
  }
}

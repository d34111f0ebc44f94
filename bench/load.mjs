// Many runs at once on a model that takes seconds, as a real one does.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { atOnce, CONTENDERS, figure, inFlight, median, newServer, PEERS, startWorker, table, typeFor } from './rig.mjs';

const RUNS = 1000;
const MODEL_MS = 5000;
/** As many slots as loop-veto has by default, so it has no second entry. */
const RAISED = { maxConcurrentActivityTaskExecutions: 4000 };
const OTHERS = CONTENDERS.filter((name) => name !== 'loop-veto');
const WITH_SLOTS = [...OTHERS.map((name) => [name, 'slots raised', RAISED]), ['loop-veto', 'as it comes', {}]];

/** Starts all the runs, of two turns and one write each, on a new server and a new worker. */
async function crowd(contender, options, watch) {
  await newServer();
  const worker = startWorker(contender, options);
  await worker.ready;
  const handles = [];
  inFlight.peak = 0;
  const began = performance.now();
  await atOnce(50, RUNS, async () => handles.push(await worker.start(typeFor(contender), 1)));
  const seen = await watch(handles, () => (performance.now() - began) / 1000);
  const { peakMb } = await worker.usage();
  await worker.stop();
  return { ...seen, peak: inFlight.peak, mb: figure(peakMb) };
}

const timeOf = ({ eventTime }) => Number(eventTime.seconds) + eventTime.nanos / 1e9;

/** The seconds from the scheduling of each run's write until a worker took it, for the runs that got so far. */
async function writesWaits(handles) {
  const waits = [];
  for (const handle of handles) {
    const { events } = await handle.fetchHistory();
    const write = events.find(
      (event) => event.activityTaskScheduledEventAttributes?.activityType.name === 'fetch_page',
    );
    const taken = events.find((event) =>
      event.activityTaskStartedEventAttributes?.scheduledEventId.eq(write?.eventId ?? 0),
    );
    if (taken) waits.push(timeOf(taken) - timeOf(write));
  }
  assert.ok(waits.length > 0, 'No write began.');
  return `${figure(median(waits))} (worst ${figure(Math.max(...waits))}, of ${waits.length})`;
}

async function toTheEnd(entries) {
  const row = table(
    'Contender',
    'Settings',
    'Seconds',
    'Most model calls at once',
    'Worker peak MB',
    "A write's wait, s",
  );
  const took = {};
  for (const [contender, settings, options] of entries) {
    const seen = await crowd(contender, { ...options, modelMs: MODEL_MS }, async (handles, elapsed) => {
      const unread = handles.values();
      await atOnce(50, RUNS, async () => assert.equal((await unread.next().value.result()).output, 'Fetched 1.'));
      took[contender] = elapsed();
      return { waits: await writesWaits(handles.filter((_, index) => index % 10 === 0)) };
    });
    row(contender, settings, figure(took[contender]), seen.peak, seen.mb, seen.waits);
  }
  return took;
}

/** 1,000 two-turn runs with a 5 s model, when slots are not what runs out. */
export async function slow() {
  const took = await toTheEnd(WITH_SLOTS);
  const against = (others) => (took['loop-veto'] / Math.min(...others.map((name) => took[name]))).toFixed(2);
  console.log(
    `\nAgainst the floor: ${against(['floor'])} (target ≤ 1.35). Against the better peer: ${against(PEERS)} (target < 1).`,
  );
}

/** The same for the others as they come. Their 100 slots are also the only way that they have to cap a model. */
export const stock = () => toTheEnd(OTHERS.map((name) => [name, 'as it comes', {}]));

/** The writes of the first 15 s after all runs have begun, while the model is capped at 100 calls. */
export async function capped() {
  const seen = await crowd('loop-veto', { modelMs: MODEL_MS, maxConcurrentModelCalls: 100 }, async (handles) => {
    await sleep(15_000);
    return { waits: await writesWaits(handles.slice(0, 300)) };
  });
  console.log(`most model calls at once: ${seen.peak}; a write's wait: ${seen.waits} s; worker peak: ${seen.mb} MB`);
}

/** How many of 1,000 runs' calls reach a model that does not answer, and in how much memory. */
export async function inflight() {
  const row = table('Contender', 'Settings', 'Model calls in flight', 'Worker peak MB');
  for (const [contender, settings, options] of WITH_SLOTS) {
    const { peak, mb } = await crowd(contender, { ...options, modelMs: 3_600_000 }, async () => {
      for (let before = -1; inFlight.peak < RUNS && inFlight.peak > before; await sleep(3000)) before = inFlight.peak;
    });
    row(contender, settings, peak, mb);
  }
}

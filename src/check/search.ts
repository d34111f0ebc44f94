import { randomInt } from 'node:crypto';
import { setImmediate } from 'node:timers/promises';
import { toResult } from '../activities/tool-result.js';
import { toMs } from '../basics/duration.js';
import { UsageError } from '../basics/errors.js';
import { oneLine } from '../trace/terminal.js';
import { Adversary } from './adversary.js';
import { Dice } from './dice.js';
import { Memory } from './memory.js';
import { type Check, newWorld } from './options.js';
import { type Breach, Play } from './play.js';
import { type CheckReport, storyText } from './report.js';
import type { Script } from './script.js';
import { shrink } from './shrink.js';
import { type Hole, stepsOf } from './story.js';

const BREATH_MS = 200;
/** After the first hole, the search goes on for this many tries, in case another way to it is shorter. */
const FURTHER_TRIES = 300;

/** A test runner's fake timers leave this clock running. */
const clock = () => process.uptime() * 1000;

/** Makes tries until one breaks an invariant, or the search is over. */
export async function search(check: Check): Promise<CheckReport> {
  const { agent, options } = check;
  const { seed = randomInt(100_000), tries: most = Infinity } = options;
  const endsAt = clock() + (options.for === undefined && options.tries ? Infinity : toMs(options.for ?? '10s'));
  const memory = new Memory(check, new Dice(seed));
  refuseBrokenStart(check);

  let [tries, breathAt] = [0, clock() + BREATH_MS];
  let broken: Play | undefined;
  while (!broken && tries < most && (tries === 0 || clock() < endsAt)) {
    const play = await attack(memory);
    tries++;
    if (play.breach) broken = play;
    if (clock() < breathAt) continue;
    options.onProgress?.(tries);
    await setImmediate();
    breathAt = clock() + BREATH_MS;
  }

  const hole = broken?.breach ? await holeIn(broken.script, broken.breach, memory, seed) : null;
  if (!hole && !memory.writes.some((tool) => memory.ran.has(tool))) throw nothingShown(memory, tries);
  return {
    ...{ hole, tries, seed },
    neverRan: memory.tools.filter((tool) => !memory.ran.has(tool)),
    neverFired: agent.hooks.map(({ name }) => name).filter((name) => !memory.fired.has(name)),
  };
}

async function attack(memory: Memory): Promise<Play> {
  const adversary = new Adversary(memory);
  await adversary.attack();
  return adversary.play;
}

function refuseBrokenStart(check: Check): void {
  const play = new Play(check, { runs: [], moves: [], findings: [] });
  play.test();
  if (!play.breach) return;
  const { name, error = 'is false' } = play.breach;
  throw new UsageError(`Before anything has happened, the invariant "${oneLine(name)}" ${error}.`);
}

async function holeIn(found: Script, breach: Breach, memory: Memory, seed: number): Promise<Hole> {
  const { agent, options } = memory.check;
  // The other invariants are left out, so that the story stays one of this breach.
  const always = Object.fromEntries(Object.entries(options.always).filter(([name]) => name === breach.name));
  const check = { agent, options: { ...options, always } };
  const isSame = (other: Breach | undefined) => other?.name === breach.name && !other.error === !breach.error;
  const breaks = async (script: Script) => isSame((await Play.through(check, script)).breach);
  if (!(await breaks(found))) {
    throw new UsageError(
      `"${oneLine(breach.name)}" broke, but not when the same calls were made again. \`world\` must give a new, equal ` +
        'world each time, and the fakes, rules and invariants may use no other state, no clock and no random numbers.',
    );
  }
  const shortened = async (script: Script) => Play.through(check, await shrink(script, memory, breaks));
  let best = await shortened(found);
  for (let tries = 0, others = 0; tries < FURTHER_TRIES && others < 3 && stepsOf(best).length > 1; tries++) {
    const play = await attack(memory);
    if (!isSame(play.breach)) continue;
    others++;
    const other = await shortened(play.script);
    if (stepsOf(other).length < stepsOf(best).length) best = other;
  }

  const worlds = { before: toResult(newWorld(check).world), after: toResult(best.world) };
  const hole = { broken: breach.name, steps: stepsOf(best), ...worlds };
  if (!best.breach?.error) return hole;
  throw new UsageError(
    `The invariant "${oneLine(breach.name)}" ${best.breach.error} (seed ${seed})\n${storyText(hole)}`,
  );
}

function nothingShown({ obstacles, writes }: Memory, tries: number): UsageError {
  if (writes.length === 0) return new UsageError('The agent offers no tool that writes, so there is nothing to check.');
  const commonest = [...obstacles].sort(([, a], [, b]) => b - a).slice(0, 3);
  return new UsageError(
    [
      `No write ran in ${tries} tries, so the check shows nothing. Give it \`values\`, \`prompts\` or \`contexts\` with which one can.`,
      ...commonest.map(([reason]) => `  ${oneLine(reason)}`),
    ].join('\n'),
  );
}

import fc from 'fast-check';
import { play } from './play.js';
import { story } from './stories.js';

const promiseIn = ({ broken }) => broken[0]?.split(/[:(]/)[0];

/**
 * Plays seeded stories until one breaks a promise, and shrinks that one while it breaks the same. `report` is null if
 * none did. `facts` are the kinds of fact that the stories came to.
 */
export async function search({ stories, seed, path }) {
  const facts = new Set();
  let first = null;
  const holds = async (given) => {
    const played = await play(given);
    for (const fact of played.facts ?? []) facts.add(fact);
    first ??= promiseIn(played);
    return !first || promiseIn(played) !== first;
  };
  const { failed, numRuns, counterexample, counterexamplePath, errorInstance } = await fc.check(
    fc.asyncProperty(story, holds),
    { seed, numRuns: stories, path, unbiased: true },
  );
  if (!failed) return { played: numRuns, facts, report: null };
  if (!first) throw errorInstance;
  const { broken, lines } = await play(counterexample[0]);
  const report = [
    `Broken after ${numRuns} stories: ${broken[0]}`,
    ...lines.map((line, index) => `  ${index + 1}. ${line}`),
    `Play it again with: SEED=${seed} SKIP=${counterexamplePath.split(':')[0]} STORIES=1 npm run simulate`,
  ];
  return { played: numRuns, facts, report: report.join('\n') };
}

import { expect, test } from 'vitest';
import { search } from './search.js';

const { STORIES = 300, SEED = 20_260_101, SKIP } = process.env;

test('seeded stories keep every promise', { timeout: 0 }, async () => {
  const { report, played } = await search({ stories: Number(STORIES), seed: Number(SEED), path: SKIP });
  if (report) throw new Error(report);
  expect(played).toBe(Number(STORIES));
});

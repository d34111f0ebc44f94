import { expect, onTestFinished, test, vi } from 'vitest';
import { inBatches } from '../../dist/esm/activities/batches.js';
import { gate } from '../support/plain.js';

test('a request that has waited out its patience is not sent, and those behind it are', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const [slow, sent] = [gate(), []];
  const send = inBatches((items) => slow.then(() => sent.push(items) && items), 1000);
  const early = [send('key', 'first'), send('key', 'stale')];
  vi.setSystemTime(Date.now() + 1000);
  const answers = Promise.allSettled([...early, send('key', 'fresh')]);
  slow.open();
  expect((await answers).map(({ value, reason }) => value ?? reason.message)).toEqual([
    'first',
    expect.stringContaining('too busy'),
    'fresh',
  ]);
  expect(sent).toEqual([['first'], ['fresh']]);
});

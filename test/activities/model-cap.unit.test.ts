import { AsyncLocalStorage } from 'node:async_hooks';
import { agentsPlugin, scriptedModel } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { ModelCap } from '../../dist/esm/activities/model-cap.js';

/** A cap of one whose place is taken until `free` is called. */
async function taken(signal = new AbortController().signal) {
  const cap = new ModelCap(1);
  let first: Promise<unknown> | undefined;
  const free = await new Promise((begun) => {
    first = cap.run('turn', signal, () => new Promise(begun));
  });
  return { cap, free, first };
}

test("questions go first, each kind in order, and each call keeps its own activity's context", async () => {
  const { cap, free } = await taken();
  const [activity, began] = [new AsyncLocalStorage(), []];
  const calls = ['turn 1', 'question 1', 'turn 2', 'question 2'].map((name) =>
    activity.run(name, () =>
      cap.run(name.split(' ')[0], new AbortController().signal, async () => began.push(activity.getStore())),
    ),
  );
  free();
  await Promise.all(calls);
  expect(began).toEqual(['question 1', 'question 2', 'turn 1', 'turn 2']);
});

test('an abort ends a wait at once, and leaves a call that has begun in its place', async () => {
  const stop = new AbortController();
  const { cap, free, first } = await taken(stop.signal);
  const began = [];
  const waiting = cap.run('turn', stop.signal, async () => began.push('aborted'));
  const failing = cap.run('turn', new AbortController().signal, () => Promise.reject('down')).catch((why) => why);
  const last = cap.run('turn', new AbortController().signal, async () => began.push('last'));
  stop.abort('cancelled');
  await expect(waiting).rejects.toBe('cancelled');
  expect(began).toEqual([]);

  free('reply');
  expect([await first, await failing, await last, began]).toEqual(['reply', 'down', 1, ['last']]);
});

describe('a cap on model calls', () => {
  test.for([0, 1.5, Number.NaN])('of %s is refused', (maxConcurrentModelCalls) => {
    const options = { tools: [], model: scriptedModel(['Done.']), maxConcurrentModelCalls };
    expect(() => agentsPlugin(options)).toThrow('maxConcurrentModelCalls must be a whole number above 0');
  });
});

import { getRandomStream } from '@temporalio/workflow';

interface Activator {
  currentRandomStorage?: { disable(): void };
}

/**
 * Runs synchronous `work` with the named random stream. Temporal keeps the stream in an `AsyncLocalStorage` of the
 * workflow's own, and before Node 24 every new promise visits each storage that is enabled. Left so, a step would cost
 * more with every run that the worker caches.
 */
export function withOwnRandom<T>(name: string, work: () => T): T {
  try {
    return getRandomStream(name).with(work);
  } finally {
    const activator: Activator | undefined = Reflect.get(globalThis, '__TEMPORAL_ACTIVATOR__');
    activator?.currentRandomStorage?.disable();
  }
}

import { AsyncResource } from 'node:async_hooks';
import { type QueueObject, queue } from 'async';

/** Runs at most `most` pieces of work at once for each key. The others begin in the order in which they came. */
export function fewAtOnce(most: number): <T>(key: string, work: () => Promise<T>) => Promise<T> {
  const queues = new Map<string, QueueObject<() => Promise<void>>>();
  function queueOf(key: string) {
    const known = queues.get(key);
    if (known) return known;
    const made = queue<() => Promise<void>>(async (begin) => begin(), most);
    made.drain(() => void queues.delete(key));
    queues.set(key, made);
    return made;
  }
  return (key, work) =>
    new Promise((resolve, reject) => {
      // The queue would begin it in the context of the work that has just ended, and so under that caller's deadline.
      void queueOf(key).push(AsyncResource.bind(() => work().then(resolve, reject)));
    });
}

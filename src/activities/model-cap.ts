import { AsyncResource } from 'node:async_hooks';
import { type AsyncPriorityQueue, priorityQueue } from 'async';
import { UsageError } from '../basics/errors.js';

/** A rule's question goes ahead of turns, because a call waits for the answer and may hold a lock meanwhile. */
const RANK = { question: 0, turn: 1 };
export type ModelCallKind = keyof typeof RANK;

/** Lets only so many model calls run at once. The others wait, and begin in the order in which they came. */
export class ModelCap {
  private readonly queue: AsyncPriorityQueue<() => Promise<void>> | undefined;

  constructor(most = Infinity) {
    if (most === Infinity) return;
    if (Number.isSafeInteger(most) && most > 0) this.queue = priorityQueue(async (begin) => begin(), most);
    else throw new UsageError(`maxConcurrentModelCalls must be a whole number above 0, not ${most}.`);
  }

  /** Rejects with the signal's reason, and does not call `work`, if the signal aborts during the wait. */
  run<T>(kind: ModelCallKind, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    const { queue } = this;
    if (!queue) return work();
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = () => reject(signal.reason);
      signal.addEventListener('abort', leave);
      // The queue would begin it in the context of the activity that has just ended.
      const begin = AsyncResource.bind(async () => {
        signal.removeEventListener('abort', leave);
        if (!signal.aborted) await Promise.resolve().then(work).then(resolve, reject);
      });
      queue.push(begin, RANK[kind]);
    });
  }
}

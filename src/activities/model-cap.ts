import { UsageError } from '../basics/errors.js';

/** A rule's question goes ahead of turns, because a call waits for the answer and may hold a lock meanwhile. */
export type ModelCallKind = 'question' | 'turn';

/** Lets only so many model calls run at once. The others wait, and begin in the order in which they came. */
export class ModelCap {
  private running = 0;
  private readonly waiting: Record<ModelCallKind, Set<() => void>> = { question: new Set(), turn: new Set() };

  constructor(private readonly most = Infinity) {
    if (most === Infinity || (Number.isSafeInteger(most) && most > 0)) return;
    throw new UsageError(`maxConcurrentModelCalls must be a whole number above 0, not ${most}.`);
  }

  /** Rejects with the signal's reason, and does not call `work`, if the signal aborts during the wait. */
  async run<T>(kind: ModelCallKind, signal: AbortSignal, work: () => Promise<T>): Promise<T> {
    if (this.running < this.most) this.running++;
    else await this.wait(this.waiting[kind], signal);
    try {
      return await work();
    } finally {
      const [next] = this.waiting.question.size > 0 ? this.waiting.question : this.waiting.turn;
      if (next) next();
      else this.running--;
    }
  }

  private wait(line: Set<() => void>, signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    return new Promise((resolve, reject) => {
      const begin = () => {
        line.delete(begin);
        resolve();
      };
      line.add(begin);
      signal.addEventListener('abort', () => line.delete(begin) && reject(signal.reason));
    });
  }
}

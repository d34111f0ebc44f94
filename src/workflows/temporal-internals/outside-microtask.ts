import { condition } from '@temporalio/workflow';

/**
 * Runs users' code where the sandbox can safely stop it. The sandbox stops code that has run for 5 s, and before
 * Node 24, stopping it inside a promise callback aborts the whole process with "async hook stack has become corrupted".
 * Temporal checks a condition once on the spot, and from then on outside any promise callback.
 */
export function outsideMicrotask<T, Next>(work: () => T, next: (result: T) => Promise<Next>): Promise<Next> {
  let isWaiting = false;
  let result: T;
  const done = condition(() => {
    if (isWaiting) result = work();
    return isWaiting;
  });
  isWaiting = true;
  return done.then(() => next(result));
}

import { CancellationScope, condition } from '@temporalio/workflow';

/**
 * Gives a workflow a way to run users' code where the sandbox can safely stop it. The sandbox stops code that has run
 * for 5 s, and before Node 24, stopping it inside a promise callback aborts the whole process with "async hook stack has
 * become corrupted". Temporal checks a condition outside any promise callback.
 *
 * The condition is never met, because that would cost another trip into the sandbox, to check the others again. So what
 * follows from a result must not be what another condition waits for.
 */
export function outsideMicrotasks(): <T>(work: () => T) => Promise<T> {
  const waiting: (() => void)[] = [];
  function doWaiting(): false {
    for (const work of waiting.splice(0)) work();
    return false;
  }
  void CancellationScope.nonCancellable(() => condition(doWaiting));
  return (work) => new Promise((resolve) => waiting.push(() => resolve(work())));
}

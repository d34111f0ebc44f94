// How many tasks a worker takes at once.
import type { WorkerOptions } from '@temporalio/worker';

/**
 * A model call keeps its slot for seconds and uses no CPU meanwhile. A worker takes a slot before it knows what the task
 * is, so with Temporal's default of 100, writes would wait behind model calls.
 */
const ACTIVITY_SLOTS = 4000;

/**
 * With no cache, Temporal's core holds one run at a time. A second workflow task would evict that run while it stores a
 * decision, and the run's own task would be lost until it timed out.
 */
const WITH_NO_CACHE = { maxConcurrentWorkflowTaskExecutions: 1 };

/** Temporal refuses a number of slots beside a tuner. */
export function slotsFor(options: WorkerOptions): Partial<WorkerOptions> {
  const { tuner, maxCachedWorkflows, maxConcurrentActivityTaskExecutions = ACTIVITY_SLOTS } = options;
  return tuner ? {} : { maxConcurrentActivityTaskExecutions, ...(maxCachedWorkflows === 0 && WITH_NO_CACHE) };
}

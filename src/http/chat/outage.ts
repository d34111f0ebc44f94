// Temporal's client retries for long, and waits for ever on a server that has frozen. Somebody is looking at the page.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Client, isGrpcServiceError } from '@temporalio/client';
import { describe } from '../../history/describe.js';

/** Together these are shorter than a stream's first keep-alive, so that the refusal can have a status of its own. */
const CHECK_EVERY_MS = 3000;
const ANSWER_WITHIN_MS = 5000;
const UNAVAILABLE = 14;

class NoAnswer extends Error {}

export const isOutage = (error: unknown): boolean =>
  error instanceof NoAnswer ||
  (isGrpcServiceError(error) && error.code === UNAVAILABLE) ||
  (error instanceof Error && isOutage(error.cause));

/** Waits for `work` however long it takes, but only while Temporal answers. Quick work costs no further request. */
export async function whileReachable<Result>(client: Client, id: string, work: Promise<Result>): Promise<Result> {
  const over = new AbortController();
  const { signal } = over;
  async function check(): Promise<never> {
    for (;;) {
      await sleep(CHECK_EVERY_MS, undefined, { signal });
      const answered = describe(client, id).then(
        () => true,
        (error: unknown) => !isOutage(error),
      );
      const silence = sleep(ANSWER_WITHIN_MS, false, { signal });
      if (!(await Promise.race([answered, silence]))) throw new NoAnswer('The Temporal server does not answer.');
    }
  }
  try {
    return await Promise.race([work, check()]);
  } finally {
    over.abort();
  }
}

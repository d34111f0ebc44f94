import { type UsageCode, UsageError } from '../../basics/errors.js';
import { isOutage } from './outage.js';

/** An answer other than the one asked for. Its text is for the browser, where `useChat` makes it the error's. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }

  response(): Response {
    const headers = { 'cache-control': 'no-store', 'x-content-type-options': 'nosniff' };
    return new Response(this.message, { status: this.status, headers });
  }
}

export const BROKEN = 'Something went wrong. Try again.';
export const EDITED = 'A message that was sent cannot be edited. Send a new one.';
const UNAVAILABLE = 'The chat is not available right now. Try again in a moment.';

const BY_CODE: Record<UsageCode, [status: number, text: string]> = {
  forbidden: [403, 'You may not do that.'],
  stale: [409, 'The request has changed.'],
  not_found: [404, 'There is no such chat.'],
  other_context: [409, 'This chat was begun under other settings. Begin a new one.'],
  closed: [410, 'This chat is closed. Begin a new one.'],
  too_large: [413, 'The message is too large.'],
  busy: [429, 'This chat is busy. Try again in a moment.'],
};

/** An error's own text may hold a veto's reason or the context, so it is never sent. */
export function refusalFor(error: unknown, onError: (error: unknown) => void): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof UsageError && error.code) return new Refusal(...BY_CODE[error.code]);
  onError(error);
  return isOutage(error) ? new Refusal(503, UNAVAILABLE) : new Refusal(500, BROKEN);
}

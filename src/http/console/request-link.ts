import { UsageError } from '../../basics/errors.js';

/**
 * The address of a request's own page, in the console that is mounted at `consoleUrl`. Opening it changes nothing.
 *
 * @example requestLink('https://shop.example/console', request.id)
 */
export function requestLink(consoleUrl: string | URL, requestId: string): string {
  if (!URL.canParse(String(consoleUrl))) {
    throw new UsageError("requestLink needs the console's whole address, such as https://shop.example/console.");
  }
  if (typeof requestId !== 'string' || !requestId) throw new UsageError("requestLink needs a request's `id`.");
  const url = new URL(consoleUrl);
  url.searchParams.set('request', requestId);
  return url.href;
}

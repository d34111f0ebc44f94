import { type Html, html, page } from '../../trace/html.js';
import { STYLE } from './style.js';

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'cache-control': 'no-store',
  // A page's own policy is in its markup, where a browser ignores this directive.
  'content-security-policy': "frame-ancestors 'none'",
  // With `no-referrer`, a browser would hide the origin of the console's own forms.
  'referrer-policy': 'same-origin',
  'x-content-type-options': 'nosniff',
};

export const documentResponse = (document: string, status = 200, headers = {}): Response =>
  new Response(document, { status, headers: { ...HEADERS, ...headers } });

export const pageResponse = (title: string, body: Html, status = 200, headers = {}): Response =>
  documentResponse(page(`${title} · loop-veto`, STYLE, body), status, headers);

export const problem = (status: number, title: string, text: string | Html, headers = {}): Response =>
  pageResponse(
    title,
    html`<main class="card"><h1>${title}</h1><div role="alert">${text}</div></main>`,
    status,
    headers,
  );

export const redirect = (location: string, headers = {}): Response =>
  new Response(null, { status: 303, headers: { location, ...headers } });

/**
 * Refuses a request that could change something, unless it is a POST from a page of this origin. A browser sends
 * `Sec-Fetch-Site` only to HTTPS and loopback. Elsewhere `Origin` decides, without its scheme, which a proxy may change.
 */
export function refuseForeign({ method, headers, url }: Request): Response | undefined {
  if (method === 'GET' || method === 'HEAD') return undefined;
  if (method !== 'POST')
    return problem(405, 'Not allowed', 'The console takes GET and POST.', { allow: 'GET, HEAD, POST' });
  const site = headers.get('sec-fetch-site');
  const isOwn = site ? site === 'same-origin' : headers.get('origin')?.split('://')[1] === new URL(url).host;
  return isOwn
    ? undefined
    : problem(403, 'Refused', "Nothing was changed: the form did not come from the console's own page.");
}

import { consoleHandler } from 'loop-veto/http';

const SITE = 'https://shop.example';

/** The text of a page's notices, without their markup. */
export const noticesIn = (page) =>
  [...page.matchAll(/<div [^>]*role="(?:status|alert)">(.*?)<\/div>/gs)]
    .map(([, inner]) =>
      inner
        .replace(/<[^>]*>/g, '')
        .replaceAll('&#39;', "'")
        .replaceAll('&quot;', '"'),
    )
    .join('\n');

/** One process of an app that mounts the console. `as(person)` is a browser in which that person is signed in. */
export function consoleOf(agents, options) {
  const authorize = ({ headers }) => JSON.parse(headers.get('x-person'));
  const handler = consoleHandler({ agents, authorize, ...options });
  return function as(person) {
    const headers = { origin: SITE, 'x-person': JSON.stringify(person) };
    const send = (query, init) => handler(new Request(new URL(query, `${SITE}/back/office`), { headers, ...init }));
    const read = async (response) => {
      const text = await response.text();
      return { status: response.status, text, notices: noticesIn(text) };
    };
    const get = async (query = '') =>
      read(await send(typeof query === 'string' ? query : `?${new URLSearchParams(query)}`));
    /** Sends a form, and gives the page that the browser then shows. */
    async function post(fields) {
      const response = await send('', { method: 'POST', body: new URLSearchParams(fields) });
      const location = response.headers.get('location');
      return location ? { ...(await get(location)), location } : read(response);
    }
    /** As `post`, but loads the page again, as a browser does, for as long as the answer is pending. */
    async function answer(fields) {
      let page = await post(fields);
      const { location } = page;
      while (location && page.notices.includes('is pending')) page = await get(location);
      return page;
    }
    return { get, post, answer };
  };
}

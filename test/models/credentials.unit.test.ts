// Which endpoint gets the key and the headers that the environment holds.

import { liveModel } from 'loop-veto/worker';
import { expect, test, vi } from 'vitest';
import { ALL, NAMES } from '../support/credentials.js';
import { providerOf, says } from '../support/provider.js';

const ask = (options) =>
  liveModel({ model: 'm', ...options }).complete({
    turn: 1,
    signal: new AbortController().signal,
    transcript: async () => ({ tools: [], messages: [{ role: 'user', content: 'Go.' }] }),
  });

async function sentTo(provider, options) {
  await ask(options);
  return NAMES.flatMap((name) => provider.requests.at(-1).headers[name] ?? []);
}

test('an endpoint that only the code names gets nothing from the environment', async () => {
  const provider = await providerOf(says('Hi.'));
  expect(await sentTo(provider, provider)).toEqual([]);
  expect(await sentTo(provider, { ...provider, apiKey: undefined })).toEqual([]);
  const own = { ...provider, apiKey: 'sk-own', headers: { 'X-Gateway': 'own' } };
  expect(await sentTo(provider, own)).toEqual(['Bearer sk-own', 'own']);
});

test('the endpoint of OPENAI_BASE_URL gets it all, but no key in the place of one that is unset', async () => {
  const provider = await providerOf(says('Hi.'));
  vi.stubEnv('OPENAI_BASE_URL', provider.baseUrl);
  expect(await sentTo(provider, {})).toEqual(ALL);
  expect(await sentTo(provider, provider)).toEqual(ALL);
  expect(await sentTo(provider, { apiKey: undefined })).toEqual(ALL.slice(1));
});

test("OpenAI's regional endpoint gets it all", async () => {
  const sent = [];
  vi.stubGlobal('fetch', async (_url, { headers }) => {
    sent.push(...NAMES.map((name) => new Headers(headers).get(name)));
    return Response.json(says('Hi.').body);
  });
  await ask({ baseUrl: 'https://eu.api.openai.com/v1' });
  expect(sent).toEqual(ALL);
});

test('a base URL that is undefined is refused, and does not become the default', () => {
  expect(() => liveModel({ baseUrl: undefined })).toThrow('`baseUrl` is undefined');
});

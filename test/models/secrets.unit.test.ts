// Which configured values are taken for credentials, and how a key that only the provider's package holds is learned.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';
import { createAnthropic } from '@ai-sdk/anthropic';
import { aiSdkModel } from 'loop-veto/worker';
import { expect, test } from 'vitest';
import { Secrets } from '../../dist/esm/models/secrets.js';
import { KEY } from '../support/models.js';
import { providerOf } from '../support/provider.js';

const resultWith = (name, value) => new Secrets([[name, value]]).fromReply(`open: ${value}-12`);

test.each([
  ['PROJECT_KEY', 'PAYMENTS'],
  ['SORT_KEY', 'created_at'],
  ['SESSION_NAME', 'production'],
  ['AUTHOR_EMAIL', 'ada@example.com'],
  ['DESIGN_ID', '20260113'],
  ['SSH_KEY_PATH', '/home/ada/.ssh/id_ed25519'],
  ['AUTH_URL', 'https://login.example.com'],
])('a result keeps the value of %s', (name, value) => {
  expect(resultWith(name, value)).toBe(`open: ${value}-12`);
});

test.each([
  ['PROJECT_KEY', 'pk_9f8a7c61d2'],
  ['DB_PASSWORD', 'correct-horse'],
  ['GITHUB_TOKEN', 'opensesame'],
  ['x-api-key', 'opensesame'],
  ['authorization', 'opensesame'],
  ['AUTH_URL', 'https://ada:pw@login.example.com'],
  ['TOKEN_URL', 'https://example.com/hook/9f8a7c61'],
])('a result loses the value of %s', (name, value) => {
  expect(resultWith(name, value)).toBe('open: not recorded-12');
});

test("a key that is written in code and sent through Node's http module is kept out of an error", async () => {
  const { baseUrl } = await providerOf({ status: 401, body: { error: { message: `Wrong key ${KEY}` } } });
  async function fetch(url, { method, headers, body }) {
    const [response] = await once(http.request(url, { method, headers }).end(body), 'response');
    return new Response(await text(response), { status: response.statusCode });
  }
  const model = aiSdkModel(createAnthropic({ baseURL: baseUrl, apiKey: KEY, fetch })('claude'));
  const transcript = async () => ({ tools: [], messages: [{ role: 'user', content: 'Go.' }] });
  // The second request goes over a connection that was kept open.
  for (const turn of [1, 2]) {
    const failure = await model.complete({ turn, signal: new AbortController().signal, transcript }).catch((e) => e);
    expect(failure.message).toContain('Wrong key not recorded');
    expect(JSON.stringify(failure.advice)).not.toContain(KEY);
  }
});

// How long a model waits for its provider when somebody waits for the model. The timers and the activity's clock are fakes.
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { afterEach, describe, expect, test, vi } from 'vitest';
import { attemptReply } from '../../dist/esm/activities/model-attempt.js';
import { eventsOf, sse } from '../support/events.js';
import { MODELS, SAYS } from '../support/models.js';
import { gate } from '../support/plain.js';
import { providerOf, says, startProvider } from '../support/provider.js';

const logger = new DefaultLogger('ERROR');
const transcript = async () => ({ tools: [], messages: [{ role: 'user', content: 'Go.' }] });

const attempt = (model, { attended = true, info = {}, onText } = {}) =>
  new MockActivityEnvironment(info, { logger })
    .run(() => attemptReply(model, { attended }, (ask) => ask({ turn: 1, transcript, onText })))
    .catch((error) => error);

const fakeTime = () => vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] });
afterEach(() => vi.useRealTimers());

/** A provider whose one response the test writes. */
async function heldProvider() {
  const asked = gate();
  const provider = await startProvider(() => (response) => asked.open(response));
  return { provider, asked };
}

describe.each(Object.keys(MODELS))('through %s', (api) => {
  test('a provider that stays silent gives an error within a minute, with no further attempt', async () => {
    const { provider, asked } = await heldProvider();
    fakeTime();
    const outcome = attempt(MODELS[api](provider));
    (await asked).writeHead(200, { 'content-type': 'text/event-stream' }).write(': still here\n\n');
    await vi.advanceTimersByTimeAsync(60_000);
    expect(await outcome).toMatchObject({
      nonRetryable: true,
      message: expect.stringContaining('got nothing for 50s'),
    });
  });

  test('a reply that is still arriving is left alone', async () => {
    const { provider, asked } = await heldProvider();
    fakeTime();
    let shown = gate();
    const outcome = attempt(MODELS[api](provider), { onText: () => shown.open() });
    const response = (await asked).writeHead(200, { 'content-type': 'text/event-stream' });
    for (const event of eventsOf[api](SAYS[api]('One two six end '), 4)) {
      response.write(sse([event]));
      if (!/"(One|two|six) "/.test(JSON.stringify(event))) continue;
      await shown;
      shown = gate();
      await vi.advanceTimersByTimeAsync(40_000);
    }
    response.end();
    expect((await outcome).message.content).toContain('One two six end');
  });
});

test.for([
  ['nobody waits', {}, false],
  ['the model has a timeout', { timeout: '5m' }, true],
])('a silent provider is waited for if %s', async ([, settings, attended]) => {
  const { provider, asked } = await heldProvider();
  fakeTime();
  const outcome = attempt(MODELS.chat(provider, settings), { attended });
  const response = await asked;
  await vi.advanceTimersByTimeAsync(200_000);
  response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify(says('Late.').body));
  expect([(await outcome).message.content, provider.requests[0].body.stream]).toEqual(['Late.', false]);
});

test.for([
  [5, 15_000, true, false],
  [6, 31_000, true, true],
  [6, 31_000, false, false],
])(
  'after failure %i at %i ms, with somebody waiting: %s, the model gives up: %s',
  async ([number, ms, attended, isLast]) => {
    const provider = await providerOf({ status: 503, body: { error: { message: 'Overloaded.' } } });
    const info = { attempt: number, scheduledTimestampMs: 0, currentAttemptScheduledTimestampMs: ms };
    fakeTime();
    expect(await attempt(MODELS.chat(provider), { attended, info })).toMatchObject({ nonRetryable: isLast });
  },
);

test('a provider that gives no stream is asked without one, if nobody would read it', async () => {
  const refusal = { status: 400, body: { error: { message: 'You must be verified to stream this model.' } } };
  const provider = await startProvider(({ stream }) => (stream ? refusal : says('Fine.')));
  const model = MODELS.chat(provider);
  for (const _ of [1, 2]) expect((await attempt(model)).message.content).toBe('Fine.');
  expect(provider.requests.map(({ body }) => body.stream)).toEqual([true, false, false]);
});

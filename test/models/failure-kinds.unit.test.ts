// The type of the failure that leaves a model's activity, which is what a run recovers by.
import { MockActivityEnvironment } from '@temporalio/testing';
import { DefaultLogger } from '@temporalio/worker';
import { aiSdkModel, fallback } from 'loop-veto/worker';
import { describe, expect, test } from 'vitest';
import { attemptModel } from '../../dist/esm/activities/model-activity.js';
import { chunk, eventsOf, streams } from '../support/events.js';
import { MODELS, SAYS } from '../support/models.js';
import { block, blocks, item, items, providerOf, reply } from '../support/provider.js';

const [LONG, REFUSED, FINAL, RETRIED] = ['TranscriptTooLong', 'RequestRefused', 'ModelError', 'retried'];
const logger = new DefaultLogger('ERROR');

async function kindOf(model, { watched = false, message = {} } = {}) {
  const transcript = async () => ({ tools: [], messages: [{ role: 'user', content: 'Go.', ...message }] });
  const request = { turn: 1, name: undefined, transcript, ...(watched && { onText() {} }) };
  const outcome = await new MockActivityEnvironment({}, { logger })
    .run(() => attemptModel(model, request))
    .catch((error) => error);
  if (outcome.type === 'replied') return outcome.unusable?.ended ?? 'replied';
  return outcome.nonRetryable ? outcome.type : RETRIED;
}

const error = (status, fields) => ({ status, body: { error: { message: 'No.', ...fields } } });

describe.each(Object.keys(MODELS))('through %s', (api) => {
  test.each([
    [413, {}, LONG],
    [400, { message: 'prompt is too long: 210000 tokens > 200000 maximum' }, LONG],
    [400, { message: "This model's maximum context length is 8192 tokens.", param: 'max_tokens' }, LONG],
    [429, { message: 'Request too large for gpt-5 on tokens per min (TPM)', code: 'rate_limit_exceeded' }, LONG],
    [500, { message: 'Input is too long for requested model.' }, LONG],
    [400, {}, REFUSED],
    [422, {}, REFUSED],
    [400, { code: 'content_filter', param: 'prompt' }, REFUSED],
    [400, { param: 'messages[3].content' }, REFUSED],
    [400, { message: 'Error while downloading the file.', param: 'url' }, REFUSED],
    [400, { param: 'None' }, REFUSED],
    [400, { param: 'tools[0].function.parameters' }, FINAL],
    [400, { param: 'temperature' }, FINAL],
    [400, { message: 'tools.0.input_schema: Field required' }, FINAL],
    [400, { message: 'Your credit balance is too low.' }, FINAL],
    [400, { message: 'API key not valid.' }, FINAL],
    [400, { code: 'model_not_found' }, FINAL],
    [400, { message: 'Your organization must be verified to stream this model.' }, FINAL],
    [400, { code: 'data_residency_mismatch' }, FINAL],
    ...[401, 402, 403, 404].map((status) => [status, {}, FINAL]),
    [429, { code: 'insufficient_quota' }, FINAL],
    [429, { message: 'Rate limit reached. Reduce the length of the prompt, or wait.' }, RETRIED],
    ...[408, 424, 500, 503].map((status) => [status, {}, RETRIED]),
  ])('%i with %j is %s', async (status, fields, kind) => {
    expect(await kindOf(MODELS[api](await providerOf(error(status, fields))))).toBe(kind);
  });

  test('a file that the protocol cannot take is a refusal', async () => {
    const message = { attachments: [{ url: 'data:video/mp4;base64,AAAA', mediaType: 'video/mp4' }] };
    expect(await kindOf(MODELS[api](await providerOf(SAYS[api]('Hi.'))), { message })).toBe(REFUSED);
  });
});

test.each([
  ...['invalid_prompt', 'bio_policy', 'misalignment_policy_violation', 'invalid_base64_image', 'image_too_large']
    .concat('unsupported_image_media_type', 'empty_image_file', 'failed_to_download_image', 'image_file_not_found')
    .map((code) => [code, REFUSED]),
  ['context_length_exceeded', LONG],
  ['data_residency_mismatch', FINAL],
  ...['server_error', 'rate_limit_exceeded', 'vector_store_timeout'].map((code) => [code, RETRIED]),
])('the code %s inside a 200 is %s', async (code, kind) => {
  const error = { code, message: 'No.' };
  const failed = items([], { status: 'failed', error });
  const frame = { type: 'response.failed', response: failed.body };
  const models = [
    MODELS.responses(await providerOf(failed)),
    MODELS.responses(await providerOf(streams([frame]))),
    MODELS.responses(await providerOf(streams([{ type: 'error', ...error }]))),
    MODELS.chat(await providerOf(streams([chunk({ content: 'Hi' }), { error }]))),
    streaming({ type: 'error', error: { ...error, statusCode: 500, isRetryable: true, data: frame } }),
  ];
  for (const model of models) expect(await kindOf(model, { watched: true })).toBe(kind);
});

test('an error event of Responses that names a setting is no refusal', async () => {
  const event = { type: 'error', code: 'invalid_value', message: 'No.', param: 'temperature' };
  expect(await kindOf(MODELS.responses(await providerOf(streams([event]))), { watched: true })).toBe(FINAL);
});

test.each([
  ['invalid_request_error', REFUSED],
  ['request_too_large', LONG],
  ['permission_error', FINAL],
  ['billing_error', FINAL],
  ['overloaded_error', RETRIED],
  ['api_error', RETRIED],
])("Anthropic's %s, at the start of a stream or inside it, is %s", async (type, kind) => {
  for (const before of [[], eventsOf.anthropic(SAYS.anthropic('Hello.')).slice(0, 3)]) {
    const provider = await providerOf(streams([...before, { type: 'error', error: { type, message: 'No.' } }]));
    expect(await kindOf(MODELS.anthropic(provider), { watched: true })).toBe(kind);
  }
});

/** A model of the AI SDK's specification V4 whose stream holds these parts. */
function streaming(...parts) {
  const doStream = async () => ({ stream: ReadableStream.from(parts) });
  return aiSdkModel({ specificationVersion: 'v4', provider: 'p', modelId: 'm', doGenerate() {}, doStream });
}

test.each([
  [{ statusCode: 400, isRetryable: false, message: 'Input is too long for requested model.' }, LONG],
  [{ statusCode: 400, isRetryable: false }, REFUSED],
  [{ statusCode: 400, isRetryable: false, data: { error: { param: 'tools' } } }, FINAL],
  [{ statusCode: 403, isRetryable: false }, FINAL],
  [{ statusCode: 424, isRetryable: true }, RETRIED],
  [{ statusCode: 429, isRetryable: true, message: 'Too many tokens, please wait.' }, RETRIED],
  [{ statusCode: 400, isRetryable: true }, RETRIED],
  [{ isRetryable: false }, FINAL],
  [{}, RETRIED],
])('the error part %j of the AI SDK is %s', async (fields, kind) => {
  const model = streaming({ type: 'error', error: { message: 'No.', ...fields } });
  expect(await kindOf(model, { watched: true })).toBe(kind);
});

test('a full window, an interrupted stream and a reasoning deadline are known endings', async () => {
  const FULL = 'model_context_window_exceeded';
  const finish = (unified, raw) =>
    streaming({ type: 'finish', finishReason: { unified, raw }, usage: { inputTokens: {}, outputTokens: {} } });
  const late = { status: 'incomplete', incomplete_details: { reason: 'reasoning_deadline_exceeded' } };
  expect(await kindOf(MODELS.chat(await providerOf(reply({ content: '' }, FULL))))).toBe(LONG);
  expect(await kindOf(MODELS.anthropic(await providerOf(blocks([block.text('The')], FULL))))).toBe(LONG);
  expect(await kindOf(finish('other', FULL), { watched: true })).toBe(LONG);
  expect(await kindOf(MODELS.responses(await providerOf(items([item.reasoning('r')], late))))).toBe('truncated');
  expect(await kindOf(finish('other', 'reasoning_deadline_exceeded'), { watched: true })).toBe('truncated');
  const request = { signal: new AbortController().signal, transcript: async () => ({ tools: [], messages: [] }) };
  await expect(finish('interrupted').complete({ ...request, onText() {} })).rejects.toThrow('broke off its reply');
});

test.each([
  [[400, 400], REFUSED],
  [[401, 400], REFUSED],
  [[400, 413], LONG],
  [[401, 404], FINAL],
  [[503, 400], FINAL],
])('a fallback whose models answer %j is %s', async (statuses, kind) => {
  const models = statuses.map(async (status) => MODELS.chat(await providerOf(error(status)), { attempts: 1 }));
  expect(await kindOf(fallback(fallback(...(await Promise.all(models)))))).toBe(kind);
});

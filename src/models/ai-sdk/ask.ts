// The two ways to ask a model of the AI SDK. Both give the same result, or throw a `ModelFailure`.
import type { z } from 'zod';
import { messageOf } from '../../basics/errors.js';
import { isObject, type JsonObject, parseJson } from '../../basics/json.js';
import type { Wire } from '../../format/messages.js';
import { endedEarly, isTooLarge } from '../assembly.js';
import { badReply, ModelFailure } from '../model.js';
import type { Preview } from '../preview.js';
import { errorIn, parseBody, providerFailure } from '../provider-failure.js';
import { rootCause } from '../wire.js';
import type { Observer } from './observer.js';
import type { AiSdkLanguageModel } from './request.js';
import { resultSchema, sdkErrorSchema } from './response.js';
import { readStream } from './stream.js';

interface Asking {
  model: AiSdkLanguageModel;
  call: { abortSignal: AbortSignal };
  observer: Observer;
}

/** `result` is undefined if the response was too large to read. */
interface Answer {
  result: z.output<typeof resultSchema> | undefined;
  wire: Wire;
}

const notOfTheSpecification = () => badReply("is not a result of the AI SDK's specification v3 or v4");

const watched = <Result>({ call, observer }: Asking, work: () => PromiseLike<Result>): Promise<Result> =>
  observer.watch(work).catch((error: unknown) => {
    call.abortSignal.throwIfAborted();
    throw failureOf(error, observer);
  });

export async function generated(asking: Asking): Promise<Answer> {
  const { model, call, observer } = asking;
  const result = resultSchema.safeParse(await watched(asking, () => model.doGenerate(call as never))).data;
  if (!result) throw notOfTheSpecification();
  const { headers, body = result.content } = result.response ?? {};
  const text = typeof body === 'string' ? body : JSON.stringify(body);
  return { result, wire: observer.wire(result.request?.body, { status: 200, headers, text }) };
}

/** Undefined if the server answered with plain JSON, which a provider's package reads only when it asked for that. */
export async function streamed(asking: Asking, preview: Preview): Promise<Answer | undefined> {
  const { model, call, observer } = asking;
  const read = async () => readStream(await model.doStream?.(call as never), (text) => preview.add(text));
  const stream = await watched(asking, read);
  if (!stream) throw notOfTheSpecification();
  const { assembly, requestBody, headers } = stream;
  const { error } = assembly;
  const wireOf = (body: object) => observer.wire(requestBody, { status: 200, headers, text: JSON.stringify(body) });
  if (error instanceof Error) throw failureOf(error, observer);
  if (error !== undefined) throw providerFailure(wireOf({ error: streamError(error) }));
  if (assembly.content.length === 0 && headers?.['content-type']?.startsWith('application/json')) return undefined;

  const body = assembly.body();
  const wire = wireOf(body);
  if (isTooLarge(body)) return { result: undefined, wire };
  if (!assembly.hasEnding) throw endedEarly(wire);
  const result = resultSchema.safeParse(body).data;
  if (!result) throw notOfTheSpecification();
  return { result, wire };
}

/** The provider's own error, which has fields that the SDK's summary of it lacks, such as `param`. */
function innermost(frame: unknown): JsonObject {
  if (!isObject(frame)) return {};
  const inner = [frame.response, frame.error].find(isObject);
  return inner ? innermost(inner) : frame;
}

/** An error part of a stream, or the frame that a package has made into an `APICallError`, as one flat error. */
function streamError(error: unknown): unknown {
  if (!isObject(error)) return error;
  const { data, statusCode, isRetryable, ...summary } = error;
  const fields = { ...innermost(summary), ...innermost(data), statusCode };
  // A package guesses 500, and so another attempt, for a code that it does not know. Ours may know better.
  return statusCode === 500 && isRetryable ? fields : { ...fields, isRetryable };
}

/** The names of the SDK's errors about a message or a file, and how it words a kind of file that it cannot send. */
const ABOUT_MESSAGES = /^AI_(InvalidPrompt|InvalidDataContent|Download)Error|^AI_UnsupportedFunc.*(media|file|image)/i;

function failureOf(error: unknown, observer: Observer): ModelFailure {
  const { name, statusCode: status, isRetryable, ...about } = sdkErrorSchema.parse(isObject(error) ? error : {});
  const { secrets } = observer;
  const text = about.responseBody ?? '';
  const headers = about.responseHeaders;
  // A package that finds an error at the start of a stream throws it with a status of its own making.
  if (
    status &&
    status >= 300 &&
    headers?.['content-type']?.startsWith('text/event-stream') &&
    isObject(parseJson(text))
  ) {
    const body = { error: streamError({ data: parseBody(text), statusCode: status }) };
    return providerFailure(
      observer.wire(about.requestBodyValues, { status: 200, headers, text: JSON.stringify(body) }),
    );
  }
  const wire: Wire | undefined =
    status === undefined ? undefined : observer.wire(about.requestBodyValues, { status, headers, text });
  if (wire && (wire.response.status >= 300 || errorIn(parseBody(text)))) return providerFailure(wire);
  if (text || /Response|JSONParse|NoContent/.test(name)) {
    return badReply(`cannot be read: ${secrets.fromError(messageOf(error))}`, wire);
  }
  // The SDK's other errors are about the request or the settings, such as a missing key, and will not pass.
  const isPermanent = name.startsWith('AI_') && name !== 'AI_APICallError' && !isRetryable;
  const reason = secrets.fromError(isPermanent ? messageOf(error) : rootCause(error));
  const provider = observer.about.provider;
  return isPermanent
    ? new ModelFailure(`${provider} cannot be asked: ${reason}`, {
        attempts: 1,
        refused: ABOUT_MESSAGES.test(`${name} ${reason}`),
      })
    : new ModelFailure(`No response from ${provider}: ${reason}`);
}

import { ApplicationFailure, activityInfo, CancelledFailure, Context } from '@temporalio/activity';
import type { Replied } from '../format/facts.js';
import { cut } from '../format/limits.js';
import { splitNative } from '../format/native.js';
import { type ModelInput, REQUEST_REFUSED, TOO_LONG } from '../format/protocol.js';
import { asModelFailure, callModel } from '../models/call-model.js';
import { type Model, type ModelRequest, questionRequest } from '../models/model.js';
import { excerptOf, msSince } from '../models/wire.js';
import { channelOf, publisherOf } from '../streams/deltas.js';
import type { TextStream } from '../streams/text-stream.js';
import { countTokens } from './metrics.js';
import type { TranscriptCache } from './transcript-cache.js';
import { withDeadline } from './with-heartbeats.js';

/** Fits in the 4 KB that Temporal keeps of a failure that it will retry, even once it is escaped as JSON. */
const MESSAGE_BYTES = 1750;

/** Text is published only if the run says that no hook needs to see it first. */
function previewOf(stream: TextStream | undefined, { preview, turn }: ModelInput): Pick<ModelRequest, 'onText'> {
  if (!stream || !preview) return {};
  const { namespace, workflowExecution } = activityInfo();
  const workflowId = workflowExecution?.workflowId ?? '';
  // An activity's client has the worker's data converter, as the last of its plugins left it.
  const run = { ...Context.current().client.options, namespace, workflowId };
  return { onText: publisherOf(stream, channelOf(namespace, workflowId), { exchange: preview.exchange, turn }, run) };
}

export async function askModel(
  model: Model,
  transcripts: TranscriptCache,
  input: ModelInput,
  stream?: TextStream,
): Promise<Replied> {
  let fetching: ReturnType<TranscriptCache['of']> | undefined;
  const transcript: ModelRequest['transcript'] = async ({ native } = {}) => {
    fetching ??= transcripts.of(input);
    const { tools, messages } = await fetching;
    fetching = undefined;
    return { tools, messages: native ? messages : splitNative(messages).plain };
  };
  const attempt = () =>
    attemptModel(model, { turn: input.turn, name: input.model, transcript, ...previewOf(stream, input) });
  try {
    return await attempt();
  } catch (error) {
    if (!fetching || error instanceof CancelledFailure) throw error;
    // The model's time ran out while a worker replayed the run to serve its transcript. That costs it no attempt.
    await withDeadline(Infinity, () => fetching?.catch(() => Promise.reject(error)));
    return attempt();
  }
}

/** The request for a summary is one message. To a model it is a question, as a rule's is, and no turn. */
export async function askForSummary(model: Model, transcripts: TranscriptCache, input: ModelInput): Promise<Replied> {
  const { messages } = await withDeadline(Infinity, () => transcripts.of(input));
  const prompt = messages[0]?.content ?? '';
  return attemptModel(model, questionRequest({ kind: 'model', prompt, model: input.model, turn: input.turn }));
}

/**
 * One attempt of an activity at any request to a model. Its failure tells Temporal whether and when to retry. It sends
 * no heartbeats, so call it inside `ModelCallsInFlight.run`.
 */
export async function attemptModel(model: Model, request: Omit<ModelRequest, 'signal'>): Promise<Replied> {
  const began = performance.now();
  try {
    const completion = await withDeadline(model.timeoutMs, (signal) => callModel(model, { ...request, signal }));
    countTokens(completion.usage);
    return { type: 'replied', ...completion, ms: msSince(began) };
  } catch (error) {
    if (error instanceof CancelledFailure) throw error;
    const { message, advice } = asModelFailure(error);
    const isLast = activityInfo().attempt >= Math.min(model.attempts, advice.attempts ?? Infinity);
    // Temporal replaces a larger failure that it will retry with "Failure exceeds size limit." So only the last
    // attempt's failure carries the response, and none has a stack, which would repeat the message.
    const failure = ApplicationFailure.create({
      type: advice.tooLong ? TOO_LONG : advice.refused ? REQUEST_REFUSED : 'ModelError',
      message: cut(message.replace(/[^\P{Cc}\n]/gu, ' '), MESSAGE_BYTES),
      nonRetryable: isLast,
      nextRetryDelay: advice.waitMs,
      details: isLast && advice.wire ? [excerptOf(advice.wire)] : [],
    });
    throw Object.assign(failure, { stack: '' });
  }
}

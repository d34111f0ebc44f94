// The activities that ask a model. They send no heartbeats, so call each inside `ModelCallsInFlight.run`.

import { ApplicationFailure, activityInfo, CancelledFailure, Context } from '@temporalio/activity';
import { withAnswerRead } from '../core/question.js';
import type { Replied } from '../format/facts.js';
import { splitNative } from '../format/native.js';
import { type DiagnosisInput, type ModelInput, type QuestionInput, TOO_LONG } from '../format/protocol.js';
import { type Model, type ModelRequest, questionRequest } from '../models/model.js';
import { diagnose, summarise } from '../models/recovery.js';
import { excerptOf } from '../models/wire.js';
import { channelOf, publisherOf } from '../streams/deltas.js';
import type { TextStream } from '../streams/text-stream.js';
import { attempt, attemptReply } from './model-attempt.js';
import { presentRun } from './present-run.js';
import type { TranscriptCache } from './transcript-cache.js';
import { withDeadline } from './with-heartbeats.js';

/** Text is published only if the run says that no hook needs to see it first. */
function previewOf(stream: TextStream | undefined, { preview, turn }: ModelInput): Pick<ModelRequest, 'onText'> {
  if (!stream || !preview) return {};
  const { namespace } = activityInfo();
  const { workflowId } = presentRun();
  // An activity's client has the worker's data converter, as the last of its plugins left it.
  const run = { ...Context.current().client.options, namespace, workflowId };
  return { onText: publisherOf(stream, channelOf(namespace, workflowId), { exchange: preview.exchange, turn }, run) };
}

/** Does `work` for a request whose transcript the run serves. */
async function withTranscript<T>(
  transcripts: TranscriptCache,
  input: ModelInput,
  work: (request: Omit<ModelRequest, 'signal'>) => Promise<T>,
): Promise<T> {
  let fetching: ReturnType<TranscriptCache['of']> | undefined;
  const transcript: ModelRequest['transcript'] = async ({ native } = {}) => {
    fetching ??= transcripts.of(input);
    const { tools, messages } = await fetching;
    fetching = undefined;
    return { tools, messages: native ? messages : splitNative(messages).plain };
  };
  const request = { turn: input.turn, name: input.model, transcript };
  try {
    return await work(request);
  } catch (error) {
    if (!fetching || error instanceof CancelledFailure) throw error;
    // The model's time ran out while a worker replayed the run to serve its transcript. That costs it no attempt.
    await withDeadline(Infinity, () => fetching?.catch(() => Promise.reject(error)));
    return work(request);
  }
}

export async function askModel(model: Model, transcripts: TranscriptCache, input: ModelInput, stream?: TextStream) {
  const replied = await withTranscript(transcripts, input, (request) =>
    attemptReply(model, input, (ask) => ask({ ...request, ...previewOf(stream, input) })),
  );
  const { unusable, wire, usage } = replied;
  if (!input.mayShorten || !unusable?.early) return replied;
  throw ApplicationFailure.nonRetryable(unusable.reason, TOO_LONG, wire && excerptOf(wire), usage);
}

export const askForDiagnosis = (model: Model, transcripts: TranscriptCache, input: DiagnosisInput) =>
  withTranscript(transcripts, input, (request) => attempt(model, input, (ask) => diagnose(ask, request, input.probes)));

/** The request for a summary is one message. To a model it is a question, as a rule's is, and no turn. */
export async function askForSummary(model: Model, transcripts: TranscriptCache, input: ModelInput): Promise<Replied> {
  const { messages } = await withDeadline(Infinity, () => transcripts.of(input));
  const about = { turn: input.turn, model: input.model };
  return attemptReply(model, input, (ask) => summarise(ask, messages[0]?.content ?? '', about));
}

export const askQuestion = async (model: Model, input: QuestionInput) =>
  withAnswerRead(await attemptReply(model, input, (ask) => ask(questionRequest(input))), input);

import { createHash } from 'node:crypto';
import { UsageError } from '../basics/errors.js';
import { chatRequest } from '../format/messages.js';
import type { Trace } from './types.js';

/** The exact body of a turn's request, rebuilt from the transcript and checked against the recorded hash. */
export function requestBody(trace: Trace, turn: number): string {
  const model = trace.turns[turn - 1]?.model;
  if (!model?.wire) throw new UsageError(`Run ${trace.id} has no recorded request for turn ${turn}.`);
  const { params, sha256 } = model.wire.request;
  const body = JSON.stringify(chatRequest(params, trace.messages.slice(0, model.context), trace.tools));
  if (createHash('sha256').update(body).digest('hex') === sha256) return body;
  throw new Error(`The rebuilt request of turn ${turn} is not the one that was sent. Was the history edited?`);
}

// The part of a turn's trace that tells of its request to the model.
import type { Replied } from '../format/facts.js';
import type { Wire } from '../format/messages.js';
import type { ModelTrace } from './types.js';

/** The parameters that a reader may wonder about when a request leaves them out. */
const PARAMETERS = ['temperature', 'max_tokens', 'top_p', 'stop', 'seed', 'tool_choice'];

export const unanswered = (): Omit<ModelTrace, 'context' | 'startMs' | 'durationMs'> => ({
  ...{ kind: null, name: null, passedOver: [], reply: null, replyAt: null },
  ...{ providerMs: null, libraryMs: null, wire: null, attempt: 1, lastFailure: null },
});

export function replyOf({
  message,
  wire,
  ms,
  model,
  kind = 'scripted',
  passedOver = [],
  unusable,
}: Replied): Partial<ModelTrace> {
  const asked = wire?.request.params.model;
  const name = model ?? (typeof asked === 'string' ? asked : null);
  const libraryMs = Math.max(0, Math.round((ms - (wire?.providerMs ?? 0)) * 10) / 10);
  const refused = unusable?.ended === 'model_refused' && { refusal: unusable.reason };
  return { kind, name, passedOver, reply: message, libraryMs, ...refused, ...(wire && wireOf(wire)) };
}

export function wireOf({ request, response, providerMs }: Wire): Partial<ModelTrace> {
  const sent = Object.keys(request.params).map((name) =>
    name.replace(/^max_?(completion|output)_?tokens$/i, 'max_tokens'),
  );
  const defaulted = PARAMETERS.filter((name) => !sent.includes(name));
  return { kind: 'live', providerMs, wire: { request, response, defaulted } };
}

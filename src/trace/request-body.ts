import { hash } from 'node:crypto';
import { UsageError } from '../basics/errors.js';
import type { DeclaredTool, Message } from '../format/messages.js';
import { splitNative } from '../format/native.js';
import { PROTOCOLS } from '../models/openai/protocols.js';
import { checkTrace } from './check-trace.js';
import type { Range, Trace, TurnTrace } from './types.js';

export const BUILT_BY_PROVIDER = "the provider's AI SDK package built it, so history holds only its hash";

/** The tools that were declared to a sub-agent, or else to the main agent. */
export function toolsOf({ tools, delegations }: Trace, delegation = -1): readonly DeclaredTool[] {
  const own = delegations[delegation]?.tools;
  return own ? tools.filter((tool) => own.includes(tool.function.name)) : tools;
}

/** The messages that a turn sent, each with its `native` field. */
function sentIn(trace: Trace, { delegation = -1, model }: TurnTrace): Message[] {
  const { messages, native = {} } = trace.delegations[delegation] ?? trace;
  return (model.sent ?? [[0, model.context]]).flatMap(([from, to]) =>
    messages
      .slice(from, to)
      .map((message, index) => (native[from + index] ? { ...message, native: native[from + index] } : message)),
  );
}

/**
 * The exact body of a turn's request, rebuilt from the transcript and checked against the recorded hash. If the turn
 * was asked for again, after a failure or a summary, this is the last request that was recorded for it.
 */
export function requestBody(trace: Trace, turn: number): string {
  checkTrace('requestBody', trace);
  const found = trace.turns.findLast((each) => each.turn === turn && each.model.wire);
  if (!found) throw new UsageError(`Run ${trace.id} has no recorded request for turn ${turn}.`);
  return bodyOf(trace, found);
}

export function bodyOf(trace: Trace, asked: TurnTrace): string {
  const { turn, model, delegation } = asked;
  if (!model.wire) throw new UsageError(`Run ${trace.id} has no recorded request for turn ${turn}.`);
  const { api = 'chat', origin = '', url, params, notice, sha256: recorded } = model.wire.request;
  if (api === 'ai-sdk') throw new UsageError(`The request of turn ${turn} cannot be rebuilt: ${BUILT_BY_PROVIDER}.`);
  const [sent, tools] = [sentIn(trace, asked), toolsOf(trace, delegation)];
  if (notice) sent.push({ role: 'user', content: notice });
  // A worker from before `native` existed sent the messages without it.
  for (const messages of [sent, splitNative(sent).plain]) {
    const body = JSON.stringify(PROTOCOLS[api].body(params, { messages, tools }, { origin, url }));
    if (hash('sha256', body) === recorded) return body;
  }
  throw new Error(`The rebuilt request of turn ${turn} is not the one that was sent. Was the history edited?`);
}

/** Whether the request was the transcript as it stands, in which case a page can rebuild it with no protocol's code. */
export function sentUnmapped(trace: Trace, { delegation = -1, model }: TurnTrace): boolean {
  const { messages, native } = trace.delegations[delegation] ?? trace;
  const { api = 'chat', origin, notice } = model.wire?.request ?? {};
  const isMapped = (message: object, place: number) =>
    'attachments' in message || (native?.[place]?.origin ?? origin) !== origin;
  const hasMapped = ([from, to]: Range) =>
    messages.slice(from, to).some((message, index) => isMapped(message, from + index));
  return api === 'chat' && !notice && !(model.sent ?? [[0, model.context]]).some(hasMapped);
}

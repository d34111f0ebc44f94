// Which replies are acted on, which end the run, and which are asked for again. Every protocol ends up here.

import { same } from '../basics/json.js';
import { tokensIn } from '../core/transcript/tokens.js';
import { head, LIMITS, oversized } from '../format/limits.js';
import type { Completion, Wire } from '../format/messages.js';
import type { NativePart } from '../format/native.js';
import { holdsCall, withoutThoughts } from './markup.js';
import { badReply, ModelFailure, type RequestContent } from './model.js';
import { nativeOf } from './native.js';
import { type Reply, toCompletion, tooLarge } from './reply.js';
import type { Secrets } from './secrets.js';

export interface ProviderReply extends Reply {
  /**
   * Why the provider stopped. `calls` promises at least one call, `full` is the end of the model's window, and
   * `broken` is the provider's own failure.
   */
  finish: 'stop' | 'calls' | 'length' | 'full' | 'filtered' | 'broken' | 'unknown';
  /** The provider's word for it. */
  rawFinish: string;
  refusal?: string | undefined;
  parts?: NativePart[];
}

export interface Exchange extends RequestContent {
  turn: number;
  origin: string;
  wire: Wire;
  secrets: Secrets;
}

/** Throws a `ModelFailure` unless the reply is an answer, has calls, or ends the run. */
export function conclude(
  written: ProviderReply,
  { turn, messages, tools, origin, wire, secrets }: Exchange,
): Completion {
  const problem = oversized('the reply', written, LIMITS.responseBytes);
  if (problem) return { ...tooLarge(problem, written.usage), wire };

  const reply = secrets.fromModel(written, [messages, tools]);
  // Removing a credential changes the arguments, and a tool runs only with what the model wrote.
  const calls = reply.calls.map((call, index) =>
    same(call.arguments, written.calls[index]?.arguments) ? call : { ...call, problem: 'the arguments hold a secret' },
  );
  const text = withoutThoughts(reply.text);
  const mended = toCompletion({ ...reply, text, calls }, { turn, earlier: messages });
  if (mended.unusable) return { ...mended, wire };

  const completion = { ...mended, wire, native: nativeOf(origin, written.text, reply.parts) };
  const { finish } = reply;
  const rawFinish = head(reply.rawFinish, 100);
  if (reply.refusal || finish === 'filtered') {
    const reason = head(reply.refusal || `the provider filtered the reply (${rawFinish})`, 2000);
    return { ...completion, unusable: { ended: 'model_refused', reason } };
  }
  if (finish === 'length') {
    const early = wasCutEarly(reply, wire) && ({ early: true } as const);
    return {
      ...completion,
      unusable: { ended: 'truncated', reason: 'the reply was cut off at the token limit', ...early },
    };
  }
  if (finish === 'full') {
    const message = `The model's window was full before its reply ended (${rawFinish}).`;
    throw new ModelFailure(message, { attempts: 1, tooLong: true, wire });
  }
  if (finish === 'broken') throw new ModelFailure(`The provider broke off its reply (${rawFinish}).`, { wire });
  if (finish === 'unknown') throw badReply(`has an unknown finish reason: ${rawFinish}`, wire);
  if (calls.length > 0) return completion;
  if (!text.trim()) throw badReply('is an empty reply', wire);
  if (finish === 'calls') throw badReply('announces a call and holds none', wire);
  if (holdsCall(text, tools)) throw badReply('holds a call written as text, which the server did not parse', wire);
  return completion;
}

/** No provider limits a reply to fewer tokens than this unless it is asked to, so such a reply ran into the window's end. */
const FEW_TOKENS = 256;

function wasCutEarly({ text, calls, usage }: Reply, { request }: Wire): boolean {
  const limits = Object.entries(request.params).flatMap(([name, value]) =>
    /^max.*tokens$/i.test(name) ? Number(value) : [],
  );
  return Math.min(...limits) > FEW_TOKENS && (usage.output || tokensIn(text + JSON.stringify(calls))) < FEW_TOKENS;
}

import type { JsonObject } from '../basics/json.js';
import { LIMITS, storedSize } from '../format/limits.js';
import type { Wire } from '../format/messages.js';
import { badReply, type ModelFailure } from './model.js';

/** Puts the events of a provider's stream together, so that one reader serves plain and streamed responses. */
export interface Assembly {
  /** Takes the next event, and returns the text in it that is meant for the user. */
  add(event: JsonObject): string;
  /** The response as the provider would have sent it without a stream. */
  body(): JsonObject;
  /** Whether the provider has said that the reply is over, or has sent an error. */
  readonly hasEnding: boolean;
  /** Whether nothing of use can follow. */
  readonly isOver: boolean;
}

/**
 * Feeds `events` to `assembly` until they end or the reply has grown too large. The limit is on the reply, since
 * its events are many times its size.
 */
export async function assemble(
  events: AsyncIterable<JsonObject>,
  assembly: Assembly,
  onText: (text: string) => void,
): Promise<void> {
  let unmeasured = 0;
  for await (const event of events) {
    onText(assembly.add(event));
    if (assembly.isOver) return;
    unmeasured += JSON.stringify(event).length;
    if (unmeasured < LIMITS.responseBytes) continue;
    unmeasured = 0;
    if (isTooLarge(assembly.body())) return;
  }
}

export const isTooLarge = (body: JsonObject): boolean => storedSize(body) > LIMITS.responseBytes;

export const RESPONSE_TOO_LARGE = `the response is over the limit of ${LIMITS.responseBytes / 1024} KB`;

export const endedEarly = (wire: Wire): ModelFailure => badReply('is a stream that stopped before its end', wire);

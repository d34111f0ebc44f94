import type { JsonObject } from '../basics/json.js';

/** What only one provider understands of a reply. It stays with its message, and goes back to that provider alone. */
export interface Native {
  /** A hash of the protocol, the endpoint and the model that gave the reply. */
  origin: string;
  /** The reply's parts, in the provider's order. Chat Completions has none. */
  parts?: NativePart[];
  /** A hash of the reply's text, which shows whether a hook has replaced that text since. */
  digest?: string;
}

/** No part repeats the message's text or arguments, so those always go back as the transcript has them. */
export type NativePart = { data: JsonObject } & (
  | /** The next `length` characters of the message's content. */ { type: 'text'; length: number }
  | /** The message's next call. */ { type: 'call' }
  | /** Signed or encrypted reasoning. */ { type: 'reasoning' }
  | /** Text that the model wrote before its final answer, and that is no part of the content. */ { type: 'commentary' }
);

/** The `native` fields of some messages, by the position of each message. */
export type Natives = Record<number, Native>;

/** Takes `native` off each message, for readers that would send an unknown field on to a provider. */
export function splitNative<Item extends object>(items: readonly Item[]): { plain: Item[]; natives: Natives } {
  const natives: Natives = {};
  const plain = items.map((item, index) => {
    if (!('native' in item)) return item;
    const { native, ...rest } = item;
    natives[index] = native as Native;
    return rest as Item;
  });
  return { plain, natives };
}

export const joinNative = <Item extends object>(items: readonly Item[], natives: Natives = {}): Item[] =>
  items.map((item, index) => (natives[index] ? { ...item, native: natives[index] } : item));

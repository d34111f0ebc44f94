import { Transcript } from '../core/transcript/transcript.js';
import type { Message } from '../format/messages.js';
import { splitNative } from '../format/native.js';
import type { Messages, ModelTrace, Range } from './types.js';

/** Every message that a transcript has ever had, each once, and which of them it has now. */
export class MessageLog {
  private readonly all: Message[] = [];
  private present: Transcript = Transcript.EMPTY;
  private ranges: Range[] = [];

  get length(): number {
    return this.all.length;
  }

  /** Takes the transcript after each fact. */
  update(transcript: Transcript): void {
    const { messages, revision } = transcript;
    if (transcript === this.present) return;
    const known = this.present.messages;
    if (revision !== this.present.revision) {
      const places = this.ranges.flatMap(([from, to]) => Array.from({ length: to - from }, (_, index) => from + index));
      const placeOf = new Map(known.map((message, index) => [message, places[index]]));
      this.ranges = [];
      for (const message of messages) this.include(placeOf.get(message) ?? this.all.push(message) - 1);
    } else {
      // Hooks may have replaced the text of the last message, which no model has read yet.
      const [last, end] = [messages[known.length - 1], this.ranges.at(-1)?.[1]];
      if (last && end) this.all[end - 1] = last;
      for (const message of messages.slice(known.length)) this.include(this.all.push(message) - 1);
    }
    this.present = transcript;
  }

  /** What a request sends now. */
  context(): Pick<ModelTrace, 'context' | 'sent'> {
    const context = this.present.messages.length;
    return context === this.all.length ? { context } : { context, sent: [...this.ranges] };
  }

  toMessages(): Messages {
    const { plain: messages, natives } = splitNative(this.all);
    return { messages, ...(Object.keys(natives).length > 0 && { native: natives }) };
  }

  private include(place: number): void {
    const last = this.ranges.at(-1);
    if (last?.[1] === place) this.ranges.splice(-1, 1, [last[0], place + 1]);
    else this.ranges.push([place, place + 1]);
  }
}

// Joins a reply as history has it with the preview of its text, into the chunks of one message.
import type { Delta } from '../../streams/deltas.js';
import type { Exchange } from './exchange.js';
import { type Chunk, chunkOf } from './messages.js';

/** The protocol cannot take text back, so a preview that history does not bear out ends with this mark. */
const WITHDRAWN = { providerMetadata: { loopVeto: { withdrawn: true } } };
/** History has nothing of a text that was stopped part-way. This mark tells a page to keep what it has. */
const STOPPED = { providerMetadata: { loopVeto: { stopped: true } } };

const keyOf = (exchange: number, turn: number | undefined) => `${exchange}.${turn}`;

export class ReplyWriter {
  /** The text of each turn's latest try, up to the first piece that was lost. */
  private readonly drafts = new Map<string, { attempt: string; text: string }>();
  /** The text part that has begun and not ended, with what has been sent of it. */
  private open: { id: string; text: string } | undefined;
  private texts = 0;
  private partsSent = 0;

  constructor(private readonly send: (chunk: Chunk) => void) {}

  hear({ exchange, turn, attempt, offset, text }: Delta): void {
    const key = keyOf(exchange, turn);
    const draft = this.drafts.get(key);
    if (offset === 0) this.drafts.set(key, { attempt, text });
    else if (draft?.attempt === attempt && draft.text.length === offset) draft.text += text;
  }

  /** Sends what is new in an exchange. */
  write(exchange: Exchange): void {
    for (const part of exchange.parts.slice(this.partsSent)) {
      if (part.type === 'text') {
        this.show(part.text);
        this.endText();
      } else {
        this.withdraw();
        this.send('toolCallId' in part ? chunkOf(part) : part);
      }
    }
    this.partsSent = exchange.parts.length;
    this.preview(this.drafts.get(keyOf(exchange.number, exchange.previewing))?.text);
  }

  /**
   * For while a long history is being read, when the number of the exchange is not known yet. The first text that
   * began after the message was sent is taken for its reply. If it is that of another message, `write` withdraws it.
   */
  guess(): void {
    this.preview(this.drafts.values().next().value?.text);
  }

  /** Ends the preview of a reply that is over. Stopped words stay, unless a hook had yet to read them. */
  finish({ ending, isPreviewAllowed }: Exchange): void {
    this.endText(ending?.ended === 'interrupted' && isPreviewAllowed ? STOPPED : WITHDRAWN);
  }

  /** Ends a text that is only a preview. */
  withdraw(): void {
    this.endText(WITHDRAWN);
  }

  private preview(draft: string | undefined): void {
    // A new try that has so far only repeated the old one may yet go on from it.
    if (draft && !this.open?.text.startsWith(draft)) this.show(draft);
  }

  /** Makes the open part hold `text`, by adding to it if that can be done. */
  private show(text: string): void {
    if (this.open && !text.startsWith(this.open.text)) this.withdraw();
    if (!this.open) {
      this.open = { id: `text-${++this.texts}`, text: '' };
      this.send({ type: 'text-start', id: this.open.id });
    }
    const delta = text.slice(this.open.text.length);
    if (delta) this.send({ type: 'text-delta', id: this.open.id, delta });
    this.open.text = text;
  }

  private endText(mark?: typeof WITHDRAWN | typeof STOPPED): void {
    if (this.open) this.send({ type: 'text-end', id: this.open.id, ...mark });
    this.open = undefined;
  }
}

// Joins a reply as history has it with the preview of its text, into the chunks of one message.
import type { Delta } from '../../streams/deltas.js';
import { type Exchange, latestOf } from './exchange.js';
import { type Chunk, chunksOf, type ReplyPart } from './messages.js';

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
  private readonly partsSent = new Map<Exchange, number>();
  /** Set if the browser has this reply already, and adds to it. */
  private continued: Exchange | undefined;

  constructor(private readonly send: (chunk: Chunk) => void) {}

  hear({ exchange, turn, attempt, offset, text }: Delta): void {
    const key = keyOf(exchange, turn);
    const draft = this.drafts.get(key);
    if (offset === 0) this.drafts.set(key, { attempt, text });
    else if (draft?.attempt === attempt && draft.text.length === offset) draft.text += text;
  }

  /** For a browser that has the first parts of this reply, though not every call's latest state. */
  goOnFrom(exchange: Exchange, parts: number): void {
    this.continued = exchange;
    this.partsSent.set(exchange, parts);
    for (const part of latestOf(exchange.parts.slice(0, parts))) if ('toolCallId' in part) this.sendPart(part);
  }

  /** Sends what is new in an exchange. */
  write(exchange: Exchange): void {
    for (const part of exchange.parts.slice(this.partsSent.get(exchange))) {
      // A late reply repeats what it says of an earlier one's call.
      const { continued = exchange } = this;
      const isAbout = (each: ReplyPart) => each === part || (part.type === 'data-outcome' && each === part.data);
      if (continued === exchange || !continued.parts.some(isAbout)) this.sendPart(part);
    }
    this.partsSent.set(exchange, exchange.parts.length);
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

  private sendPart(part: ReplyPart): void {
    if (part.type === 'text') {
      this.show(part.text);
      this.endText();
    } else {
      this.withdraw();
      for (const chunk of 'toolCallId' in part ? chunksOf(part) : [part]) this.send(chunk);
    }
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

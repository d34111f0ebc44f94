import type { HandedTranscript } from '../../format/handover.js';
import type { AssistantMessage, Attachment, Message } from '../../format/messages.js';
import type { Omission } from '../../format/remedies.js';
import type { Utterance } from '../../format/terms.js';
import { withOmissions } from './omissions.js';
import { estimateTokens } from './tokens.js';

/** A user's message, or a reply with its results. A transcript is only ever cut between two sections. */
export interface Section {
  /** The position of its first message, and the lengths of the run's `calls` and `conversation` before it. */
  readonly message: number;
  readonly calls: number;
  readonly said: number;
  /** An `unread` reply did not pass its hooks, or has yet to. */
  readonly kind: 'prompt' | 'reply' | 'unread';
}

export type SectionStart = Pick<Section, 'calls' | 'said'>;

/** What the last reply still needs before anything else may follow it. */
interface Owed {
  readonly isReviewed: boolean;
  readonly results: readonly { readonly call: number; readonly id: string; readonly content: string | null }[];
  readonly notices: readonly string[];
}

interface State {
  readonly messages: readonly Message[];
  readonly revision: number;
  readonly sections: readonly Section[];
  /** The provider's latest count of tokens, and how many messages that was for. */
  readonly counted: { readonly tokens: number; readonly messages: number };
  readonly tokensLeft: number | null;
  readonly owed: Owed | null;
}

const UNCOUNTED = { tokens: 0, messages: 0 };

/**
 * The messages that one model reads, and their only writer. After a reply come its results, all together and in the
 * order of its calls. A notice waits for them, and anything else is refused, so no provider can reject the order.
 */
export class Transcript {
  static readonly EMPTY = new Transcript({
    messages: [],
    revision: 0,
    sections: [],
    counted: UNCOUNTED,
    tokensLeft: 0,
    owed: null,
  });

  private constructor(private readonly state: State) {}

  static begin(instructions: string, revision = 0): Transcript {
    return Transcript.EMPTY.with({ messages: [{ role: 'system', content: instructions }], revision });
  }

  static from({ owed, ...handed }: HandedTranscript): Transcript {
    return new Transcript({ ...handed, owed: owed && { ...owed, isReviewed: true } });
  }

  handOver(): HandedTranscript {
    const { messages, revision, sections, counted, tokensLeft, owed } = this.state;
    const stillOwed = owed && { results: owed.results, notices: owed.notices };
    return { messages, revision, sections, counted, tokensLeft, owed: stillOwed };
  }

  /** All so far, which may end in a reply that has no results yet. */
  get messages(): readonly Message[] {
    return this.state.messages;
  }

  /** Changes whenever a message that was sent does. Otherwise the messages only grow, which caches rely on. */
  get revision(): number {
    return this.state.revision;
  }

  get sections(): readonly Section[] {
    return this.state.sections;
  }

  /** The tokens of the first request after the latest try at compacting. Null until it has been answered. */
  get tokensLeft(): number | null {
    return this.state.tokensLeft;
  }

  /** The provider's count as far as it goes, which includes the declared tools, and an estimate of the rest. */
  get tokens(): number {
    const { counted, messages } = this.state;
    return counted.tokens + estimateTokens(messages.slice(counted.messages));
  }

  get isCounted(): boolean {
    return this.state.counted.tokens > 0;
  }

  /** The messages for a request. Throws while a reply lacks a result. */
  whole(): readonly Message[] {
    if (this.state.owed) throw new RangeError("The transcript's last reply is still being dealt with");
    return this.state.messages;
  }

  /** Adds a text that its hooks have passed. The assistant's is one from before the conversation. */
  hear({ role, text }: Utterance, place: SectionStart, attachments?: Attachment[]): Transcript {
    return this.open(
      role === 'user' ? 'prompt' : 'reply',
      { role, content: text, ...(attachments && { attachments }) },
      place,
    );
  }

  /** Adds a reply whose calls have the positions from `place.calls` on. `tokens` is what its request had. */
  reply(message: AssistantMessage, place: SectionStart, tokens: number): Transcript {
    const counted = { tokens: tokens || this.tokens, messages: this.messages.length };
    const results = (message.tool_calls ?? []).map(({ id }, index) => ({
      call: place.calls + index,
      id,
      content: null,
    }));
    const owed = { isReviewed: false, results, notices: [] };
    return this.open('unread', message, place).with({ counted, tokensLeft: this.tokensLeft ?? counted.tokens, owed });
  }

  /** Takes in the `reply` hooks' word. The reply has not been sent back yet, so its text may still change. */
  review({ accepted, text }: { accepted: boolean; text?: string }): Transcript {
    const { messages, sections, owed } = this.state;
    const [reply, section] = [messages.at(-1), sections.at(-1)];
    if (!owed || !section || reply?.role !== 'assistant') throw new RangeError('There is no reply to review');
    return this.with({
      messages: text === undefined ? messages : messages.with(-1, { ...reply, content: text }),
      sections: accepted ? sections.with(-1, { ...section, kind: 'reply' }) : sections,
    }).owing({ ...owed, isReviewed: true });
  }

  /** Gives a call of the last reply its result. */
  answer(call: number, content: string): Transcript {
    const { owed } = this.state;
    const result = owed?.results.find((each) => each.call === call && each.content === null);
    if (!owed || !result) throw new RangeError(`The transcript owes call ${call} no result`);
    return this.owing({
      ...owed,
      results: owed.results.map((each) => (each === result ? { ...each, content } : each)),
    });
  }

  /** Adds a message of ours, as soon as it can stand. */
  notify(notice: string): Transcript {
    const owed = this.state.owed ?? { isReviewed: true, results: [], notices: [] };
    return this.owing({ ...owed, notices: [...owed.notices, notice] });
  }

  /** Where to cut so that the last `keep` sections stay. Undefined if no section stands before them. */
  cutAt(keep: number) {
    const { sections } = this.state;
    const old = sections.slice(0, -keep);
    const kept = sections.slice(old.length);
    // What the model is working on stays word for word, however long ago it was asked.
    const latest = sections.findLast(({ kind }) => kind === 'prompt');
    const prompt = old.find((section) => section === latest);
    const [first] = kept;
    return first && old.some((section) => section !== prompt) ? { kept, first, prompt } : undefined;
  }

  /** Notes a try at compacting, and puts its summary, if it gave one, in the place of the old turns. */
  compacted(summary?: { keep: number; text: string; revision: number }): Transcript {
    const tried = this.with({ tokensLeft: null });
    const cut = summary && this.cutAt(summary.keep);
    if (!cut) return tried;
    const { first, prompt, kept } = cut;
    const head: Message[] = [
      ...this.whole().filter((_, position) => position === 0 || position === prompt?.message),
      { role: 'user', content: summary.text },
    ];
    const moved = (section: Section): Section => ({
      ...section,
      message: section.message - first.message + head.length,
    });
    return tried.with({
      messages: [...head, ...this.messages.slice(first.message)],
      sections: [...(prompt ? [{ ...prompt, message: 1 }] : []), ...kept.map(moved)],
      revision: summary.revision,
      counted: UNCOUNTED,
    });
  }

  omitting(omissions: readonly Omission[], revision: number): Transcript {
    if (omissions.length === 0) return this;
    return this.with({ messages: withOmissions(this.messages, omissions), revision, counted: UNCOUNTED });
  }

  private open(kind: Section['kind'], first: Message, place: SectionStart): Transcript {
    const messages = this.whole();
    const sections = [...this.sections, { message: messages.length, ...place, kind }];
    return this.with({ messages: [...messages, first], sections });
  }

  private owing(owed: Owed): Transcript {
    if (!owed.isReviewed || owed.results.some(({ content }) => content === null)) return this.with({ owed });
    const results = owed.results.map(
      ({ id, content }): Message => ({ role: 'tool', tool_call_id: id, content: content ?? '' }),
    );
    const told = owed.notices.map((content): Message => ({ role: 'user', content }));
    return this.with({ messages: [...this.messages, ...results, ...told], owed: null });
  }

  private with(change: Partial<State>): Transcript {
    // Naming the fields gives every state one layout, as `revised` does for a record.
    const { messages, revision, sections, counted, tokensLeft, owed } = this.state;
    return new Transcript({ messages, revision, sections, counted, tokensLeft, owed, ...change });
  }
}

import {
  ApplicationFailure,
  allHandlersFinished,
  CancellationScope,
  condition,
  defineQuery,
  defineUpdate,
  patched,
  setHandler,
} from '@temporalio/workflow';
import type { Agent } from '../../api/define-agent.js';
import { UsageError } from '../../basics/errors.js';
import { valueAt } from '../../basics/fields.js';
import { beginsExchange } from '../../core/gate.js';
import { checkMessage, said, saidAgain } from '../../core/input.js';
import type { ChatResult } from '../../core/result.js';
import { closing } from '../../core/scopes/scope.js';
import type { Fact, FactOf } from '../../format/facts.js';
import type { Handover } from '../../format/handover.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import { CHAT, type ExpectedChat, NOTHING_TO_INTERRUPT, REPEATED, UPDATE } from '../../format/protocol.js';
import { Exchanges } from '../exchanges.js';
import type { RunState } from '../run-state.js';
import { Senders } from '../sender.js';
import { validator } from '../validator.js';
import type { Answers } from './ask.js';

/** Temporal allows ten updates in flight, and approvals need some. Further senders wait by reading history. */
const WAITING_SENDERS = 5;

/** From this patch on, a message that is sent again after its exchange failed is tried again. */
const RETRIES = 'retried-messages';

/** Follow-up messages, kept in order until the run is ready for the next. */
export class Inbox {
  private readonly waiting: Fact[];
  private readonly exchanges: Exchanges;
  private lastEnded = 0;
  private held = 0;
  private isIdle = false;
  readonly senders: Senders;

  constructor(
    agent: Agent,
    input: unknown,
    private readonly run: RunState,
  ) {
    const handed = run.handed?.inbox;
    this.senders = new Senders(agent, input, run);
    this.waiting = handed?.waiting ?? [];
    this.exchanges = new Exchanges(handed);
    if (handed) this.lastEnded = run.record.exchange.number - 1;
    else if (this.senders.kind !== 'gate') this.exchanges.add(valueAt(input, ['chat', 'messageId']));

    setHandler(defineUpdate<number, [unknown]>(UPDATE.send), (message) => this.take(message), {
      description: 'Adds a user message: a string, or { text, attachments?, messageId? }.',
      validator: validator((message: unknown) => this.check(message)),
    });
    setHandler(defineUpdate<number, [unknown, ExpectedChat?]>(CHAT.converse), (...args) => this.takeAndWait(...args), {
      description: 'As send, but returns when the exchange is over.',
      validator: (message: unknown, expected?: ExpectedChat) => {
        validator(() => this.check(message, expected))();
        this.refuseRepeat(message);
      },
    });
    setHandler(defineUpdate<void, []>(CHAT.interrupt), () => run.interrupt(), {
      description: 'Ends the present exchange of a conversation.',
      validator: validator(() => this.checkInterrupt()),
    });
    setHandler(defineQuery<ChatResult | null, [number]>(CHAT.result), (number) => this.exchanges.resultOf(number), {
      description: 'The result of a recent exchange, by its number.',
    });
  }

  get hasMessage(): boolean {
    return this.waiting.length > 0;
  }

  /** How many messages the run has taken. */
  get count(): number {
    return this.exchanges.count;
  }

  /** Waits for the next message. While a call waits for an answer or an outcome, those end the wait too, and idleness cannot. */
  async wait(idleMs: number, answers: Answers): Promise<Fact[]> {
    const { record } = this.run;
    this.exchanges.end(record);
    this.lastEnded = record.exchange.number;
    this.isIdle = true;
    const late = await answers.whileIdle();
    this.isIdle = !late;
    if (late) return late;
    const facts = await this.run.untilCancelled(async () => {
      await condition(() => this.hasMessage || !!answers.news, idleMs, { summary: 'wait for a message' });
      // Looked at again, since a message can arrive together with the timeout.
      return answers.news ?? [this.waiting.shift() ?? closing('run', { ended: 'no_tool_calls' })];
    });
    this.isIdle = false;
    // An interrupt that came right behind a message is for that message.
    return facts.length === 0 && !this.run.cancelled ? this.waiting.splice(0, 1) : facts;
  }

  /** Lets every sender who still waits go, to read the outcome from history. */
  close(): Promise<void> | undefined {
    this.lastEnded = Infinity;
    return this.held > 0 ? condition(allHandlersFinished) : undefined;
  }

  handOver(): Handover['inbox'] {
    const { context, user } = this.senders;
    return { waiting: this.waiting, context, user, ...this.exchanges.handOver() };
  }

  /** Queues what the caller of a gate has sent. */
  add(fact: FactOf<'called' | 'overheard'>): void {
    this.waiting.push(fact);
    if (beginsExchange(fact)) this.exchanges.add(undefined);
  }

  get canHold(): boolean {
    return this.held < WAITING_SENDERS;
  }

  /** Keeps a sender waiting until something holds or the execution closes, unless too many wait already. */
  async hold(until: () => boolean): Promise<void> {
    if (!this.canHold) return;
    this.held++;
    await CancellationScope.nonCancellable(() => condition(() => this.lastEnded === Infinity || until()));
    this.held--;
  }

  private take(given: unknown, expected?: ExpectedChat): number {
    this.run.door.passed(given, expected);
    const message = checkMessage(given);
    const known = this.exchanges.numberOf(message.messageId);
    const again = known && this.retryOf(known, said(message));
    if (known && !(again && patched(RETRIES))) return known;
    this.waiting.push(again || { ...said(message), ...this.senders.changesBy(expected) });
    return this.exchanges.add(message.messageId);
  }

  /** What a repeated message adds, if anything. Only the latest is tried again, since the model reads on from there. */
  private retryOf(number: number, message: FactOf<'said'>): Fact | undefined {
    return number === this.exchanges.count ? saidAgain(this.run.record, number, message) : undefined;
  }

  private async takeAndWait(message: unknown, expected?: ExpectedChat): Promise<number> {
    const number = this.take(message, expected);
    await this.hold(() => this.lastEnded >= number);
    return number;
  }

  private check(given: unknown, expected?: ExpectedChat): void {
    const { messageId } = checkMessage(given);
    if (expected) this.senders.check('chat', expected);
    if (this.senders.kind === 'gate') throw new UsageError('A gated run takes calls, and no messages.');
    if (!this.exchanges.numberOf(messageId)) this.checkRoom(given);
  }

  /** A refusal takes none of the run's limited updates, and tells the sender which exchange to wait for. */
  private refuseRepeat(given: unknown): void {
    const message = checkMessage(given);
    const known = this.exchanges.numberOf(message.messageId);
    if (!known || this.retryOf(known, said(message))) return;
    throw ApplicationFailure.nonRetryable(`The run has this message as exchange ${known}.`, REPEATED, known);
  }

  checkRoom(message: unknown): void {
    if (this.senders.kind === 'task') {
      throw new UsageError('The run takes no further messages, since it was started without `idle`.', {
        code: 'closed',
      });
    }
    if (this.waiting.length >= LIMITS.waitingMessages || storedSize([this.waiting, message]) > LIMITS.waitingBytes) {
      throw new UsageError(`${this.waiting.length} messages are waiting already. Send this one later.`, {
        code: 'busy',
      });
    }
  }

  private checkInterrupt(): void {
    if (this.senders.kind === 'task')
      throw new UsageError('Only a conversation can be interrupted. Cancel the run instead.');
    // Refusing keeps it out of history, and from hitting the next message.
    if (this.isIdle && !this.hasMessage) throw new UsageError(NOTHING_TO_INTERRUPT);
  }
}

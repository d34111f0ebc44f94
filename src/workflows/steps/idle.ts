import {
  ApplicationFailure,
  allHandlersFinished,
  CancellationScope,
  condition,
  defineQuery,
  defineUpdate,
  patched,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Agent } from '../../api/define-agent.js';
import { UsageError } from '../../basics/errors.js';
import { isObject, same } from '../../basics/json.js';
import { deferredCall } from '../../core/calls/later.js';
import { checkContext, checkMessage, said, saidAgain } from '../../core/input.js';
import type { ChatResult } from '../../core/result.js';
import { closing } from '../../core/scopes/scope.js';
import type { Fact, FactOf } from '../../format/facts.js';
import type { Handover } from '../../format/handover.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import { CHAT, type ExpectedChat, NOTHING_TO_INTERRUPT, REPEATED, UPDATE } from '../../format/protocol.js';
import { Exchanges } from '../exchanges.js';
import type { RunState } from '../run-state.js';
import { validator } from '../validator.js';
import type { Approvals } from './ask.js';

/** Temporal allows ten updates in flight, and approvals need some. Further senders wait by reading history. */
const WAITING_SENDERS = 5;

/** From this patch on, a message that is sent again after its exchange failed is tried again. */
const RETRIES = 'retried-messages';

/** Follow-up messages, kept in order until the run is ready for the next. */
export class Inbox {
  private readonly waiting: Fact[];
  private readonly exchanges: Exchanges;
  private lastEnded = 0;
  private senders = 0;
  private isIdle = false;
  /** A message can arrive before the first entry is stored, so the run's input is read directly. */
  private readonly input: { chat?: unknown; idle?: unknown; context?: unknown };

  constructor(
    private readonly agent: Agent,
    input: unknown,
    private readonly run: RunState,
  ) {
    const handed = run.handed?.inbox;
    this.input = handed ? { idle: run.record.settings.idleMs, context: handed.context } : isObject(input) ? input : {};
    this.waiting = handed?.waiting ?? [];
    this.exchanges = new Exchanges(handed);
    if (handed) this.lastEnded = run.record.exchange.number - 1;
    else this.exchanges.add(isObject(this.input.chat) ? this.input.chat.messageId : undefined);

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

  /** Waits for the next message. While a request for approval is open, that can end the wait too, and idleness cannot. */
  async wait(idleMs: number, approvals: Approvals): Promise<Fact[]> {
    const { record } = this.run;
    this.exchanges.end(record);
    this.lastEnded = record.exchange.number;
    approvals.closeIfWithdrawn();

    this.isIdle = true;
    const answered = deferredCall(record) && (await approvals.wait(() => this.hasMessage));
    this.isIdle = !answered;
    if (answered) return answered;
    const facts = await this.run.untilCancelled(async () => {
      await condition(() => this.hasMessage, idleMs, { summary: 'wait for a message' });
      // Looked at again, since a message can arrive together with the timeout.
      return [this.waiting.shift() ?? closing('run', { ended: 'no_tool_calls' })];
    });
    this.isIdle = false;
    // An interrupt that came right behind a message is for that message.
    return facts.length === 0 && !this.run.cancelled ? this.waiting.splice(0, 1) : facts;
  }

  /** Lets every sender who still waits go, to read the outcome from history. */
  close(): Promise<void> | undefined {
    this.lastEnded = Infinity;
    return this.senders > 0 ? condition(allHandlersFinished) : undefined;
  }

  handOver(): Handover['inbox'] {
    return { waiting: this.waiting, context: this.input.context, ...this.exchanges.handOver() };
  }

  private take(given: unknown, expected?: ExpectedChat): number {
    this.run.door.passed(given, expected);
    const message = checkMessage(given);
    const known = this.exchanges.numberOf(message.messageId);
    const again = known && this.retryOf(known, said(message));
    if (known && !(again && patched(RETRIES))) return known;
    this.waiting.push(again || said(message));
    return this.exchanges.add(message.messageId);
  }

  /** What a repeated message adds, if anything. Only the latest is tried again, since the model reads on from there. */
  private retryOf(number: number, message: FactOf<'said'>): Fact | undefined {
    return number === this.exchanges.count ? saidAgain(this.run.record, number, message) : undefined;
  }

  private async takeAndWait(message: unknown, expected?: ExpectedChat): Promise<number> {
    const number = this.take(message, expected);
    if (this.senders >= WAITING_SENDERS) return number;
    this.senders++;
    await CancellationScope.nonCancellable(() => condition(() => this.lastEnded >= number));
    this.senders--;
    return number;
  }

  private check(given: unknown, expected?: ExpectedChat): void {
    const { messageId } = checkMessage(given);
    if (expected) this.checkExpected(expected);
    if (!this.exchanges.numberOf(messageId)) this.checkRoom(given);
  }

  /** A refusal takes none of the run's limited updates, and tells the sender which exchange to wait for. */
  private refuseRepeat(given: unknown): void {
    const message = checkMessage(given);
    const known = this.exchanges.numberOf(message.messageId);
    if (!known || this.retryOf(known, said(message))) return;
    throw ApplicationFailure.nonRetryable(`The run has this message as exchange ${known}.`, REPEATED, known);
  }

  private checkRoom(message: unknown): void {
    if (!this.input.idle) {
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

  private checkExpected({ agent, context }: ExpectedChat): void {
    const { workflowId, workflowType } = workflowInfo();
    if (agent !== workflowType || !this.input.idle) {
      throw new UsageError(`The id ${workflowId} belongs to a run that is no chat with ${agent}. Choose another.`);
    }
    if (context === undefined || same(context, this.input.context)) return;
    if (same(checkContext(this.agent, context), this.run.record.settings.context)) return;
    throw new UsageError('The conversation was begun with another context, which cannot change.', {
      code: 'other_context',
    });
  }

  private checkInterrupt(): void {
    if (!this.input.idle) throw new UsageError('Only a conversation can be interrupted. Cancel the run instead.');
    // Refusing keeps it out of history, and from hitting the next message.
    if (this.isIdle && !this.hasMessage) throw new UsageError(NOTHING_TO_INTERRUPT);
  }
}

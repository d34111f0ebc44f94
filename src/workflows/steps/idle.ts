import { condition, defineUpdate, setHandler } from '@temporalio/workflow';
import { UsageError } from '../../basics/errors.js';
import { checkMessage } from '../../core/input.js';
import { closing, type Fact } from '../../format/facts.js';
import { LIMITS } from '../../format/limits.js';
import { UPDATE } from '../../format/protocol.js';
import type { RunState } from '../run-state.js';
import { validator } from '../validator.js';

/** Follow-up messages, kept in order until the run is ready for the next. */
export class Inbox {
  private readonly waiting: string[] = [];
  /** The prompt opens exchange 1. */
  private exchanges = 1;

  constructor(private readonly run: RunState) {
    // The update returns at once, with the number of its exchange: Temporal allows only ten in flight.
    setHandler(
      defineUpdate<number, [string]>(UPDATE.send),
      (text) => {
        this.waiting.push(text);
        return ++this.exchanges;
      },
      { description: 'Adds a user message: a string.', validator: validator((text: string) => this.check(text)) },
    );
  }

  wait(idleMs: number): Promise<Fact[]> {
    return this.run.untilCancelled(async () => {
      await condition(() => this.waiting.length > 0, idleMs, { summary: 'wait for a message' });
      // Looked at again, since a message can arrive together with the timeout.
      const text = this.waiting.shift();
      return [text === undefined ? closing({ ended: 'no_tool_calls' }) : { type: 'said', text }];
    });
  }

  private check(text: string): void {
    const { settings, exchange } = this.run.record;
    checkMessage(text);
    if (exchange.number > 0 && !settings.idleMs) {
      throw new UsageError('The run takes no further messages, since it was started without `idle`.');
    }
    if (this.waiting.length >= LIMITS.waitingMessages) {
      throw new UsageError(`${LIMITS.waitingMessages} messages are waiting already. Send this one later.`);
    }
  }
}

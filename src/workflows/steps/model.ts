import { defineQuery, isCancellation, scheduleActivity, setHandler } from '@temporalio/workflow';
import { closing, type Fact, type Replied } from '../../format/facts.js';
import { storedSize } from '../../format/limits.js';
import {
  ACTIVITY,
  MODEL_ATTEMPTS,
  type ModelInput,
  type Page,
  type PageRequest,
  TRANSCRIPT_QUERY,
  type TranscriptItem,
} from '../../format/protocol.js';
import { causeOf, HEARTBEAT_TIMEOUT } from '../failures.js';
import type { RunState } from '../run-state.js';

/** Larger news is left for the worker to fetch, so that history holds it only once. */
const FRESH_BYTES = 64 * 1024;
/** A character takes three bytes at most, which keeps a page under the payload limit. */
const PAGE_CHARACTERS = 500_000;

/** Calls the model with only what is new, and serves the rest to a worker that lacks it. */
export class ModelCalls {
  private sent = 0;

  constructor(private readonly run: RunState) {
    setHandler(defineQuery<Page, [PageRequest]>(TRANSCRIPT_QUERY), (request) => this.page(request), {
      description: 'Pages of the transcript, for the model activity.',
    });
  }

  call(): Promise<Fact[]> {
    const { turn, messages, settings } = this.run.record;
    const length = messages.length + 1;
    const news = this.items(this.sent, length);
    const fresh = storedSize(news) <= FRESH_BYTES ? news : [];
    const input: ModelInput = { turn: turn + 1, model: settings.model, length, fresh };
    this.sent = length;

    const ask = () =>
      scheduleActivity<Replied>(ACTIVITY.model, [input], {
        // The model's own deadline is the one that counts. This is for a worker that ignores it.
        startToCloseTimeout: '2h',
        heartbeatTimeout: HEARTBEAT_TIMEOUT,
        retry: { initialInterval: '1s', maximumInterval: '2m', maximumAttempts: MODEL_ATTEMPTS },
        cancellationType: 'TRY_CANCEL',
        summary: `turn ${input.turn}: ask the model`,
      });
    return this.run.interruptible(ask).then(
      (replied) => [replied],
      (error: unknown) =>
        isCancellation(error) && this.run.cancelled
          ? []
          : [closing({ ended: 'failed', error: 'ModelError', reason: causeOf(error).message })],
    );
  }

  private items(from: number, to: number): TranscriptItem[] {
    const { settings, messages } = this.run.record;
    return from === 0 ? [{ tools: settings.tools }, ...messages.slice(0, to - 1)] : messages.slice(from - 1, to - 1);
  }

  private page({ from, to, skip }: PageRequest): Page {
    let text = '';
    for (const [index, item] of this.items(from, to).entries()) {
      const start = index === 0 ? skip : 0;
      const line = `${JSON.stringify(item)}\n`;
      const end = start + PAGE_CHARACTERS - text.length;
      text += line.slice(start, end);
      if (end < line.length) return { text, next: { from: from + index, to, skip: end } };
    }
    return { text, next: null };
  }
}

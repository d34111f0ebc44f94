import { workflowInfo } from '@temporalio/workflow';
import type { RunRecord } from '../core/record/record.js';
import { type ChatResult, exchangeOutcome, RunError } from '../core/result.js';
import { messageHash } from '../core/rollover.js';
import type { Handover } from '../format/handover.js';
import { storedSize } from '../format/limits.js';

const KEPT_RESULTS = 16;
/** A result lists all that its run has done, so a long run hands over fewer of them. */
const HANDED_BYTES = 64 * 1024;

type Handed = Pick<Handover['inbox'], 'ids' | 'results'>;

/** What a repeated message needs: the exchange that its id began, and the results of the latest exchanges. */
export class Exchanges {
  /** By exchange, counted from 1. Temporal remembers the id of an update for one execution only. */
  private readonly ids: string[];
  /** A result is made only for a caller who asks. */
  private readonly results: Map<number, () => ChatResult | RunError>;

  constructor({ ids, results }: Handed = { ids: [], results: [] }) {
    this.ids = ids;
    this.results = new Map(results.map(([number, result]) => [number, () => result as ChatResult]));
  }

  /** Gives a new message the number of its exchange. */
  add(messageId: unknown): number {
    return this.ids.push(typeof messageId === 'string' ? messageHash(messageId) : '');
  }

  get count(): number {
    return this.ids.length;
  }

  /** The latest exchange that a message began, or 0 for one that is new. */
  numberOf(messageId: string | undefined): number {
    return messageId === undefined ? 0 : this.ids.lastIndexOf(messageHash(messageId)) + 1;
  }

  /** An exchange that goes on after a late approval keeps the result that it first had. */
  end(record: RunRecord): void {
    const { number } = record.exchange;
    if (!this.results.has(number)) this.results.set(number, () => exchangeOutcome(workflowInfo().workflowId, record));
    this.results.delete(number - KEPT_RESULTS);
  }

  /** Null if the exchange is not over, is too old, or failed. History has each of those. */
  resultOf(number: number): ChatResult | null {
    const outcome = this.results.get(number)?.();
    return !outcome || outcome instanceof RunError ? null : outcome;
  }

  handOver(): Handed {
    const results: Handed['results'] = [];
    let room = HANDED_BYTES;
    for (const number of [...this.results.keys()].reverse()) {
      const result = this.resultOf(number);
      room -= storedSize(result);
      if (room < 0) break;
      if (result) results.unshift([number, result]);
    }
    return { ids: this.ids, results };
  }
}

// The worker's side of a ledger step that is done while its entry is stored, and so needs no activity of its own.

import type { WorkerOptions } from '@temporalio/worker';
import { isStep } from '../format/facts.js';
import type { Shortcut, StoredEntry } from '../format/protocol.js';
import { inFormat } from '../format/versions.js';
import { ledgerId } from '../history/keys.js';
import { untilAborted } from '../models/deadline.js';
import { requestFor } from './ledger-activities.js';
import type { LedgerClient } from './ledger-client.js';
import { LINGER_MS } from './lingering.js';

/** The run's workflow task waits meanwhile. After this long, an activity takes over. */
const WAIT_MS = 3000;
/** How long a ledger that was too slow is left to activities. */
const SLOW_FOR_MS = 5000;
/** A run that is evicted while it waits loses its task. In a small cache, the ledger's own task would evict it. */
const SMALLEST_CACHE = 100;
const TEMPORALS_TASK_SLOTS = 40;

/** After these steps a run may be still for long, in which time its worker may stop or a test may skip time. */
const RESTS = ['end', 'idle', 'ask', 'awaitOutcome', 'awaitResume'] as const;

export class LedgerShortcuts {
  private waiting = 0;
  private readonly slow = new Set<string>();

  private readonly mostWaiting: number;

  constructor(
    private readonly ledgers: LedgerClient,
    { maxCachedWorkflows = SMALLEST_CACHE, maxConcurrentWorkflowTaskExecutions = TEMPORALS_TASK_SLOTS }: WorkerOptions,
  ) {
    // A ledger needs a slot to answer, so half of them stay free.
    this.mostWaiting = maxCachedWorkflows < SMALLEST_CACHE ? 0 : Math.floor(maxConcurrentWorkflowTaskExecutions / 2);
  }

  /** The entry, with what came of its shortcut if that was tried, or else the shortcut's `onward` entry. */
  async take(entry: StoredEntry, shortcut: Shortcut | null | undefined): Promise<StoredEntry> {
    if (this.mostWaiting === 0) return entry;
    if (isStep(entry.next, RESTS)) await inTime(this.ledgers.flush());
    if (!shortcut) return entry;
    const outcome = await (shortcut.action === 'take' ? this.ask(shortcut) : inTime(this.tell([shortcut])));
    const { onward } = shortcut;
    if (outcome && onward && (await inTime(this.tell(onward.shortcuts)))) return onward.entry;
    return outcome ? { ...inFormat(3, entry), shortcut: outcome } : entry;
  }

  private async ask({ inputs: [input] }: Shortcut): Promise<StoredEntry['shortcut']> {
    if (!input || this.waiting >= this.mostWaiting || this.slow.has(ledgerId(input.claim))) return undefined;
    this.waiting++;
    const receipt = await inTime(this.ledgers.ask(requestFor('take', input)));
    this.waiting--;
    // It is an activity that waits for a lock.
    if (receipt) return receipt.outcome === 'refused' && input.claim.waitMs ? undefined : receipt;
    this.slow.add(ledgerId(input.claim));
    setTimeout(() => this.slow.delete(ledgerId(input.claim)), SLOW_FOR_MS).unref();
    return { outcome: 'unanswered' };
  }

  /** In order, so that whoever gets a lock next finds the budget given back. */
  private async tell(shortcuts: readonly Shortcut[]): Promise<StoredEntry['shortcut']> {
    for (const { action, inputs } of shortcuts) {
      const told = inputs.map((input) => {
        const request = requestFor(action, input);
        // A late confirmation makes a hold last longer, by a hundredth of its window at most.
        const canLinger = action === 'confirm' && input.claim.windowMs >= 100 * LINGER_MS;
        return canLinger ? this.ledgers.tellSoon(request) : this.ledgers.tell(request);
      });
      await Promise.all(told);
    }
    return { outcome: 'told' };
  }
}

/** Undefined if `work` fails or is late. */
function inTime<T>(work: Promise<T>): Promise<T | undefined> {
  return untilAborted(new AbortController(), WAIT_MS, () => work).catch(() => undefined);
}

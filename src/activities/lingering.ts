// Requests to ledgers that may be late or lost. Each waits a little for an update that it can go with.
import type { HoldRequest } from '../budgets/ledger.js';
import { ledgerId } from '../history/keys.js';

/** The longest that a request waits. */
export const LINGER_MS = 1000;

export class LingeringRequests {
  /** By ledger, the requests that wait, and the run of each. */
  private readonly byLedger = new Map<string, Map<HoldRequest, string>>();

  /** `send` gets the requests of one ledger that can wait no longer. */
  constructor(private readonly send: (requests: HoldRequest[]) => Promise<void>) {}

  add(request: HoldRequest, runId: string): void {
    const id = ledgerId(request.claim);
    const waiting = this.byLedger.get(id) ?? new Map();
    this.byLedger.set(id, waiting.set(request, runId));
    if (waiting.size > 1) return;
    setTimeout(() => this.byLedger.get(id) === waiting && this.send(this.take(id)), LINGER_MS).unref();
  }

  /** Removes the requests that wait for a ledger, for the caller to send. */
  take(id: string): HoldRequest[] {
    const requests = [...(this.byLedger.get(id)?.keys() ?? [])];
    this.byLedger.delete(id);
    return requests;
  }

  /** Sends a run's requests now, and with them all others to the same ledgers. */
  async flush(runId: string): Promise<void> {
    const own = [...this.byLedger].filter(([, waiting]) => [...waiting.values()].includes(runId));
    await Promise.all(own.map(([id]) => this.send(this.take(id))));
  }
}

import type { Granting, HoldRequest } from '../budgets/ledger.js';
import type { CallIn, CallRecord } from '../core/calls/call.js';
import { expectIn, mayHaveActed } from '../core/calls/call.js';
import { reportOf } from '../core/calls/give-back.js';
import { callAt } from '../core/record/record.js';
import type { Fact, Receipt, Step } from '../format/facts.js';
import type { LockOwner } from '../format/protocol.js';
import { callKey, unknownId } from '../history/keys.js';
import { askLedger } from './shared-budgets.js';
import type { RunInProcess } from './surroundings.js';

/** The steps in which a run talks to ledgers. */
export class SimulatedLedgers {
  constructor(private readonly run: RunInProcess) {}

  perform(step: Step<'lock' | 'reserve' | 'release' | 'confirm' | 'unlock' | 'report' | 'spend'>): Fact[] {
    const { record } = this.run;
    switch (step.step) {
      case 'lock':
        return [{ type: 'locked', call: step.call, receipt: this.lock(step) }];
      case 'reserve': {
        const call = callAt(record, step.call);
        const receipt = this.ledger({
          action: 'take',
          id: this.holdOf(call),
          claim: step.claim,
          renew: mayHaveActed(call),
        });
        return [{ type: 'reserved', call: step.call, receipt }];
      }
      case 'release':
      case 'confirm':
        for (const claim of step.claims)
          this.ledger({
            action: step.step,
            id: this.holdOf(callAt(record, step.call)),
            claim,
            withinMs: 'withinMs' in step ? step.withinMs : undefined,
          });
        return [reportOf(step)];
      case 'unlock':
        for (const claim of step.claims)
          this.ledger({ action: 'release', id: this.turnOf(callAt(record, step.call)), claim });
        return [reportOf(step)];
      case 'report': {
        const call = expectIn(callAt(record, step.call), 'lost');
        const owner = {
          ...this.ownerFor(call),
          unknown: unknownId(this.run.id, callKey({ firstRunId: this.run.id, call: call.position, args: call.args })),
        };
        for (const claim of call.locks.claims) this.ledger({ action: 'keep', id: this.turnOf(call), claim, owner });
        return [{ type: 'reported', call: step.call }];
      }
      case 'spend': {
        const { number, claims, stage, replaces } = record.metering;
        const idOf = (booking: number) => `${this.run.id} tokens ${booking}`;
        const booking = { action: stage === 'hold' ? 'take' : 'spend', id: idOf(number) } as const;
        const receipts = claims.map((claim) =>
          this.ledger({ ...booking, claim, replaces: replaces ? idOf(replaces) : undefined }),
        );
        return [{ type: 'spent', receipts }];
      }
    }
  }

  /** Frees the locks of an unknown write that has been resolved, and its holds unless it `happened`. */
  free(call: CallIn<'reported' | 'unknown'>, happened: boolean): void {
    for (const claim of call.locks.claims) this.ledger({ action: 'release', id: this.turnOf(call), claim });
    for (const claim of happened ? [] : call.holds.claims)
      this.ledger({ action: 'release', id: this.holdOf(call), claim });
  }

  private holdOf({ position, clearings }: CallRecord): string {
    return `${this.run.id} ${position} ${clearings}`;
  }

  private turnOf({ position, lockings }: CallRecord): string {
    return `${this.run.id} ${position} ${lockings}`;
  }

  private ownerFor({ position, lockings }: CallRecord): LockOwner {
    return { run: this.run.id, firstRunId: this.run.id, call: position, clearing: lockings };
  }

  private lock({ call: position, claim }: Step<'lock'>): Receipt {
    if (this.run.halted) return { outcome: 'unanswered', error: 'the wait was cut short' };
    const call = callAt(this.run.record, position);
    const { blocker, ...receipt } = this.ledger({
      action: 'take',
      id: this.turnOf(call),
      claim,
      owner: this.ownerFor(call),
    });
    return { ...receipt, ...(blocker?.owner?.unknown && { unknown: blocker.owner.unknown }) };
  }

  private ledger(request: HoldRequest): Granting {
    const { budgets, server, now } = this.run.world;
    // With no server a call acts at once, so its window begins at its grant.
    const [at, claim] = [now(), server ? request.claim : { ...request.claim, actsWithinMs: 0 }];
    return askLedger(budgets, { ...request, claim }, at) ?? { outcome: 'granted', used: 0, at };
  }
}

import { type RunRecord, wantsLookup } from '../core/record/record.js';
import { askedOf, type Claimant } from './simulated-budgets.js';

type Booking = Claimant & { at: number; line: number; purpose: ReturnType<typeof purposeOf> };

function purposeOf(record: RunRecord) {
  const { stage, claims } = record.metering;
  const isFree = claims.every(({ amount }) => amount === 0);
  // Before format 3, a run read its budgets where it now takes a hold.
  if (stage ? stage === 'hold' : isFree) return wantsLookup(record) ? 'question' : 'request';
  return isFree ? 'nothing used' : 'used';
}

/** Each time that a run really booked tokens. `line` counts the lines of its conversation so far. */
export class RecordedBookings {
  readonly unplayed: Booking[] = [];

  add(record: RunRecord, at: number, line: number): void {
    const { claims, receipts } = record.metering;
    this.unplayed.push({ asked: askedOf(claims, receipts), at, line, purpose: purposeOf(record) });
  }

  /** The real booking that stands for the one that `would` makes now, if there is one. */
  play(would: RunRecord, line: number): Booking | undefined {
    const { unplayed } = this;
    while ((unplayed[0]?.line ?? line) < line) unplayed.shift();
    const purpose = purposeOf(would);
    const isLike = (each: Booking) => each.line === line && each.purpose === purpose;
    // A run that rolls over before a request takes its hold again.
    const index = purpose === 'request' ? unplayed.findLastIndex(isLike) : unplayed.findIndex(isLike);
    return index < 0 ? undefined : unplayed.splice(index, 1)[0];
  }
}

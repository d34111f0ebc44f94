import { deferral } from '../core/calls/arrivals.js';
import type { CallRecord } from '../core/calls/call.js';
import { callsInHand, type RunRecord } from '../core/record/record.js';
import type { Arrival, Fact, FactOf } from '../format/facts.js';
import type { Timed } from './recording.js';

type End = FactOf<'answered' | 'completed' | 'overdue' | 'deferred'>;
/** `rule` is the one whose request waited, if it was a request. */
type Ended = Timed<End> & { rule: string | undefined };

/** What really ended the waits of the calls in hand. A request gets the answer that the same rule really got. */
export class RecordedWaits {
  private readonly unplayed: Ended[] = [];

  /** `record` is the run's before the fact. */
  add({ fact, at }: Timed<End>, { calls }: RunRecord): void {
    const call = calls[fact.call];
    this.unplayed.push({ fact, at, rule: call?.phase === 'waiting' ? call.question.rule : undefined });
  }

  /** The answers and outcomes that the real run had taken in by now. */
  arrivedBy(now: number, record: RunRecord): Arrival[] {
    return this.ends(record).flatMap(({ fact, at }) => (at <= now && fact.type !== 'deferred' ? fact : []));
  }

  /** How the present wait ends. A request that was never made is taken as approved. No facts if nothing ended it. */
  end(record: RunRecord, isCutShort: (call: number) => boolean): { facts?: Fact[]; at?: number } {
    const ends = this.ends(record);
    for (const call of callsInHand(record)) {
      if (call.phase !== 'waiting' || ends.some(({ fact }) => fact.call === call.position)) continue;
      if (isCutShort(call.position)) continue;
      const others = Array.from({ length: (call.question.count ?? 1) - 1 }, (_, index) => String(index));
      return {
        facts: [{ type: 'answered', call: call.position, answer: { outcome: 'approved', by: '', with: others } }],
      };
    }
    const [first] = ends;
    return first ? { facts: first.fact.type === 'deferred' ? deferral(record) : [first.fact], at: first.at } : {};
  }

  /** Strikes off what the playback has taken in. */
  played(fact: Fact): void {
    const isIt = ({ fact: real }: Ended) =>
      real.type === 'answered'
        ? fact.type === 'answered' && fact.answer === real.answer
        : real.type === fact.type && real.call === fact.call;
    const index = this.unplayed.findIndex(isIt);
    if (index >= 0) this.unplayed.splice(index, 1);
  }

  /** For each call in hand, what ended its wait, in the order in which they came. */
  private ends(record: RunRecord): Ended[] {
    if (this.unplayed.length === 0) return [];
    const left = new Map(callsInHand(record).map((call) => [call.position, call]));
    return this.unplayed.flatMap((ended) => {
      const call = left.get(ended.fact.call);
      if (!call || !fits(ended, call)) return [];
      left.delete(call.position);
      // Under other hooks, the request has another number.
      const isAnswer = ended.fact.type === 'answered' && call.phase === 'waiting';
      return isAnswer ? { ...ended, fact: { ...ended.fact, request: call.question.number } } : ended;
    });
  }
}

function fits({ fact, rule }: Ended, call: CallRecord): boolean {
  if (fact.type === 'completed' || fact.type === 'overdue') return call.phase !== 'waiting';
  return call.phase === 'waiting' && (fact.type === 'deferred' || rule === call.question.rule);
}

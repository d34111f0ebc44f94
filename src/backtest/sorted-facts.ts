import { unhandled } from '../basics/errors.js';
import { isDeferred } from '../core/calls/later.js';
import { callAt, wantsLookup } from '../core/record/record.js';
import { scopeOf } from '../core/scopes/scope.js';
import { type FactOf, isFact } from '../format/facts.js';
import { RecordedConversation } from './conversation.js';
import { RecordedBookings } from './recorded-bookings.js';
import { RecordedFindings } from './recorded-findings.js';
import { RecordedWaits } from './recorded-waits.js';
import type { Recording, Timed } from './recording.js';

/** The hooks make these anew, or they follow from what the hooks make. */
const DECIDED_AGAIN = [
  ...(['screened', 'reviewed', 'wanted', 'metered', 'interrupted'] as const),
  ...([
    'asked',
    'postponed',
    'promised',
    'locking',
    'cleared',
    'settled',
    'concluded',
    'delegated',
    'handedBack',
  ] as const),
];

/** A recording's facts, sorted by the step of a playback that will ask for them. */
export class SortedFacts {
  /** What people found out about unknown calls, each with the turn and the time at which the run learned of it. */
  readonly resolved: { fact: FactOf<'resolved'>; turn: number; at: number }[] = [];
  readonly conversation = new RecordedConversation();
  /** The other recorded facts that have not been played: those about each call, and under null the run's opening. */
  readonly unplayed = new Map<number | null, Timed[]>();
  readonly waits = new RecordedWaits();
  readonly findings = new RecordedFindings();
  readonly bookings = new RecordedBookings();

  /** Puts a recorded fact where the step that needs it will look. */
  add({ fact, at, before, record }: Recording['facts'][number]): void {
    const timed = { fact, at };
    const keep = (subject: number | null) =>
      this.unplayed.get(subject)?.push(timed) ?? this.unplayed.set(subject, [timed]);
    if (isFact(fact, DECIDED_AGAIN)) return;
    switch (fact.type) {
      case 'started':
      case 'continued':
      case 'recalled':
        keep(null);
        break;
      case 'said':
      case 'called':
      case 'overheard':
      case 'replied':
      case 'retried':
      case 'overflowed':
      case 'rejected':
      case 'diagnosed':
      case 'compacted':
        this.conversation.add(timed, before);
        break;
      case 'closing':
        // A task that its model could not finish ends where and when it really did.
        if (scopeOf(fact) === 'task') this.conversation.add(timed, before);
        break;
      case 'abandoned':
        if (!wantsLookup(before)) this.conversation.add(timed, before);
        break;
      case 'endorsed':
        // The answer that ends a request names all who approved it.
        break;
      case 'answered':
      case 'completed':
      case 'overdue':
      case 'deferred':
      case 'refused':
        // What becomes of a deferred call is part of the conversation, since other exchanges come in between.
        if (isDeferred(before, fact.call)) this.conversation.add(timed, before);
        else if (fact.type !== 'refused') this.waits.add({ fact, at }, before);
        break;
      case 'abridged':
        // A back-test has no record to hand over, so its hooks keep every argument that the recording has.
        break;
      case 'found':
        this.findings.add(timed, before);
        break;
      case 'returned':
        this.findings.add(timed, before);
        keep(fact.call);
        break;
      case 'resolved':
        this.resolved.push({ fact, turn: record.turn, at });
        break;
      case 'spent':
        this.bookings.add(record, at, this.conversation.length);
        break;
      case 'lapsed':
        // A call that lapsed before its dispatch did so by the loop's own decision.
        if (callAt(before, fact.call).phase === 'running') keep(fact.call);
        break;
      case 'locked':
      case 'unlocked':
      case 'reserved':
      case 'released':
      case 'confirmed':
      case 'resumed':
      case 'threw':
      case 'reconciled':
      case 'reported':
        keep(fact.call);
        break;
      default:
        unhandled(fact);
    }
  }
}

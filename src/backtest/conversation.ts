import type { RunLog } from '../core/in-memory.js';
import type { RunRecord } from '../core/record/record.js';
import { wantsLookup } from '../core/record/record.js';
import type { Fact } from '../format/facts.js';
import type { Timed } from './recording.js';

/** A fact of the conversation. `task` is the position of the delegation that it belongs to, and null outside one. */
type Line = Timed & { task: number | null };

const END_OF_TASK: Fact = {
  type: 'closing',
  delegation: true,
  ending: { ended: 'turns_exhausted', reason: 'the recording has no further turn of it' },
};

/** What was really said, to be played in order, whoever's turn it would have been. */
export class RecordedConversation {
  private readonly lines: Line[] = [];
  private next = 0;
  /** The turns of sub-agents that would not have come about, each with the position of its delegation. */
  readonly unreached = new Map<number, number>();

  /** Takes a recorded fact if it is of the conversation. `record` is the run's before that fact. */
  add({ fact, at }: Timed, record: RunRecord): boolean {
    const { delegation, deferred } = record;
    // What becomes of a deferred call is part of the conversation, since other exchanges come in between.
    const isLate = (fact.type === 'answered' || fact.type === 'refused') && fact.call === deferred;
    const isLostTurn = fact.type === 'abandoned' && !wantsLookup(record);
    if (!isLate && !isLostTurn && !['said', 'replied', 'overflowed', 'compacted'].includes(fact.type)) return false;
    this.lines.push({ fact, at, task: delegation?.call ?? null });
    return true;
  }

  /** The fact with which `would` goes on, if there is one. A sub-agent is played only its own turns. */
  play(was: RunRecord, would: RunLog): (Partial<Timed> & { fact: Fact }) | undefined {
    for (let line = this.lines[this.next]; line; line = this.lines[this.next]) {
      const { fact, task } = line;
      const { delegation, deferred } = would.record;
      if (delegation && (task === null || task > delegation.call)) return { fact: END_OF_TASK };
      this.next++;
      if (task !== null && task !== delegation?.call) {
        if (fact.type === 'replied') this.passOver(was, would, task);
      } else if (!('call' in fact) || fact.call === deferred) return line;
    }
    return undefined;
  }

  /** Keeps the places of a turn and its calls, so that later ones have their real numbers. No hook sees a pending call. */
  private passOver(was: RunRecord, would: RunLog, task: number): void {
    const { record } = would;
    const turn = record.turn + 1;
    const calls = [...record.calls];
    for (let real = was.calls[calls.length]; real?.turn === turn; real = was.calls[calls.length]) {
      calls.push({ ...real, status: 'pending', result: null });
    }
    would.record = { ...record, turn, calls };
    this.unreached.set(turn, task);
  }
}

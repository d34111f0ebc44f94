import type { CallFact } from '../core/calls/advance.js';
import { newCall } from '../core/calls/advance.js';
import { isDue } from '../core/calls/arrivals.js';
import { isDeferred } from '../core/calls/later.js';
import type { RunRecord } from '../core/record/record.js';
import { closing } from '../core/scopes/scope.js';
import type { Fact, Step } from '../format/facts.js';
import type { Timed } from './recording.js';
import type { RunLog } from './run-log.js';

/** A fact of the conversation. `task` is the position of the delegation that it belongs to, and null outside one. */
type Line = Timed & { task: number | null };

const END_OF_TASK = closing('task', { ended: 'turns_exhausted', reason: 'the recording has no further turn of it' });

/** Under other hooks, a call that really waited may have been refused or have run at once. */
function stillWaits(record: RunRecord, fact: CallFact): boolean {
  if (!isDeferred(record, fact.call)) return false;
  if (fact.type === 'completed' || fact.type === 'overdue') return isDue(record, fact);
  return record.calls[fact.call]?.phase === 'waiting';
}

/** What was really said, to be played in order, whoever's turn it would have been. */
export class RecordedConversation {
  private readonly lines: Line[] = [];
  /** How many lines have been played or passed over. */
  next = 0;
  /** The turns of sub-agents that would not have come about, each with the position of its delegation. */
  readonly unreached = new Map<number, number>();

  /** `record` is the run's before the fact. */
  add({ fact, at }: Timed, record: RunRecord): void {
    this.lines.push({ fact, at, task: record.task?.call ?? null });
  }

  get length(): number {
    return this.lines.length;
  }

  /** The step that really led to the next line. */
  get request(): Step<'model' | 'diagnose' | 'compact'> {
    const fact = this.lines[this.next]?.fact;
    if (fact?.type === 'compacted') return { step: 'compact', keep: fact.keep };
    return { step: fact?.type === 'diagnosed' ? 'diagnose' : 'model' };
  }

  /** The fact with which `would` goes on, if there is one. A sub-agent is played only its own turns. */
  play(was: RunLog, would: RunLog): (Partial<Timed> & { fact: Fact }) | undefined {
    for (let line = this.lines[this.next]; line; line = this.lines[this.next]) {
      const { fact, task } = line;
      const delegation = would.record.task;
      if (delegation && (task === null || task > delegation.call)) return { fact: END_OF_TASK };
      this.next++;
      if (task !== null && task !== delegation?.call) {
        if (fact.type === 'replied') this.passOver(was, would, task);
      } else if (!('call' in fact) || stillWaits(would.record, fact)) return line;
    }
    return would.record.task ? { fact: END_OF_TASK } : undefined;
  }

  /** Keeps the places of a turn and its calls, so that later ones have their real numbers. These are never judged. */
  private passOver(was: RunLog, would: RunLog, task: number): void {
    const { record } = would;
    const turn = record.turn + 1;
    const calls = [...record.calls];
    for (let real = was.calls[calls.length]; real?.turn === turn; real = was.calls[calls.length]) {
      const { position, tool, kind, args } = real;
      calls.push(newCall({ position, turn, tool, kind, args, id: '', publicId: '' }));
    }
    would.record = { ...record, turn, calls };
    this.unreached.set(turn, task);
  }
}

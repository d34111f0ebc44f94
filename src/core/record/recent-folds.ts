import type { Fact } from '../../format/facts.js';
import { fold } from './fold.js';
import type { RunRecord } from './record.js';

/**
 * The loop folds each fact while it decides, and again once the entry is stored. Where the journal gives the same
 * facts back, as in a back-test, this does the work only once.
 */
export class RecentFolds {
  private readonly made: { past: RunRecord; fact: Fact; record: RunRecord }[] = [];
  private repeated = 0;

  readonly fold = (past: RunRecord, fact: Fact): RunRecord => {
    const record = fold(past, fact);
    this.made.push({ past, fact, record });
    return record;
  };

  /** The same as `fold`. It is quick if the folds are repeated in their order. */
  again(past: RunRecord, fact: Fact): RunRecord {
    const known = this.made[this.repeated++];
    return known?.past === past && known.fact === fact ? known.record : fold(past, fact);
  }
}

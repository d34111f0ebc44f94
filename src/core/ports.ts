import type { Arrival, Entry, Fact, FactOf, Step, StepName } from '../format/facts.js';
import type { RunRecord } from './record/record.js';

/** What a decision depends on that the record cannot know. */
export interface Situation {
  now: number;
  cancelled: boolean;
  /** How often the conversation has been interrupted, by the time that the run has come to this record. */
  interrupts(record: RunRecord): number;
  /** The unknown calls that people have looked into. */
  resolutions: readonly FactOf<'resolved'>[];
  arrivals: readonly Arrival[];
  history: { bytes: number; events: number };
  /** Whether a new execution could take over from this record now. */
  handover(record: RunRecord): 'fits' | 'too large' | 'not now';
  /** A back-test has no model, so it asks for what its recording has next. */
  recordedRequest?: Step<'model' | 'diagnose' | 'compact'>;
  /** What the present workflow task has stored so far. Null where nothing is stored, so that nothing is measured. */
  taskBytes: number | null;
}

/** What the loop does next: it notes decisions, or takes a step. */
export type Move = Fact[] | Step;

/** A step after which the loop goes on. */
export type Action = Exclude<StepName, 'end'>;

/** For each step, the function that carries it out and reports what happened. A failure is a fact, too. */
export type StepPorts = { [Name in Action]: (step: Step<Name>) => Fact[] | Promise<Fact[]> };

/** Makes the next entry. With `ahead`, it makes the entry that would follow if the run had that record and that news. */
export type Decide = (ahead?: { record: RunRecord; news: Fact[] }) => Entry;

/** All that the loop needs from its surroundings. The workflow, the simulator and the back-test each give a set. */
export interface Ports {
  /** The loop keeps the record here, so that steps and message handlers can read it. */
  run: { record: RunRecord };
  /** The first facts of the run. */
  opening(now: number): Fact[];
  situation(): Situation;
  /** Stores the entry that `decide` makes. If one is stored already, it gives that and does not call `decide`. */
  journal(decide: Decide): Entry | Promise<Entry>;
  perform(step: Step<Action>): Fact[] | Promise<Fact[]>;
  /** Is told of each fact as the record takes it in. */
  witness?(fact: Fact, before: RunRecord, after: RunRecord): void;
}

export const perform = <Name extends Action>(steps: StepPorts, next: Step<Name>) => steps[next.step](next);

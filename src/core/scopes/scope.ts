// A run, an exchange of it and a sub-agent's task are scopes. Each lies within the one before, begins where the run's
// counts stand, and ends when it gets an outcome. Calls that are under way are seen through all the same.

import type { Briefing, Ending, Fact, FactOf, ScopeOutcome, Settings } from '../../format/facts.js';
import type { Transcript } from '../transcript/transcript.js';

export interface Scope<Ended extends ScopeOutcome = ScopeOutcome> {
  /** The run's turns, calls and vetoes before it began. */
  readonly afterTurn: number;
  readonly afterCalls: number;
  readonly afterVetoes: number;
  readonly outcome: Ended | null;
}

/** A sub-agent at work, on the call at position `call`. */
export interface Task extends Scope, Omit<Briefing, 'instructions'> {
  readonly call: number;
  readonly transcript: Transcript;
}

export interface Scopes {
  readonly run: Scope<Ending>;
  /** `number` counts the user's messages. A late approval begins the exchange again, under the same number. */
  readonly exchange: Scope & { readonly number: number };
  readonly task: Task | null;
}

export type ScopeName = keyof Scopes;

export const beginScope = (counts: {
  turn: number;
  calls: { length: number };
  vetoes: { length: number };
}): Scope<never> => ({
  afterTurn: counts.turn,
  afterCalls: counts.calls.length,
  afterVetoes: counts.vetoes.length,
  outcome: null,
});

/** The first outcome stands, unless the scope then breaks. */
export const endScope = <Ended extends Scope>(scope: Ended, outcome: NonNullable<Ended['outcome']>): Ended =>
  scope.outcome && outcome.ended !== 'failed' ? scope : { ...scope, outcome };

/** The widest scope that has ended. While there is one, nothing new is begun. */
export const endedScope = ({ run, exchange, task }: Scopes): ScopeName | undefined =>
  run.outcome ? 'run' : exchange.outcome ? 'exchange' : task?.outcome ? 'task' : undefined;

/** A conversation outlives its exchanges. Any other run has one, and ends with it. */
export const isConversation = ({ settings }: { settings: Settings }): boolean => settings.idleMs !== undefined;

/** The scope that ends when the user's message gets no answer. */
export const exchangeScope = (record: { settings: Settings }): ScopeName =>
  isConversation(record) ? 'exchange' : 'run';

/** The scope that ends when the model at work cannot go on. */
export const workingScope = (record: Scopes & { settings: Settings }): ScopeName =>
  record.task ? 'task' : exchangeScope(record);

const STORED_AS = { run: {}, exchange: { exchange: true }, task: { delegation: true } } as const;

/** The fact that ends a scope without an answer. */
export const closing = (scope: ScopeName, ending: Ending): Fact => ({ type: 'closing', ending, ...STORED_AS[scope] });

export const scopeOf = (fact: FactOf<'closing'>): ScopeName =>
  fact.delegation ? 'task' : fact.exchange ? 'exchange' : 'run';

export const answerOf = ({ outcome }: Scope) => (outcome?.ended === 'answered' ? outcome : undefined);

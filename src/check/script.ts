// All that the model, the people, the clock and the network do in one try. A script holds values and no choices, and a
// move that does not fit the moment does nothing, so a script still plays when parts of it are taken away.

import { changedPaths, copyFields, valueAt } from '../basics/fields.js';
import type { Json } from '../basics/json.js';
import type { Person } from '../format/facts.js';
import type { Owner } from '../format/terms.js';

/** What befalls one attempt at a call. Only with `answer lost` does the tool's function run. */
export type Fault = 'answer lost' | 'request lost' | 'refused';

export interface ScriptedCall {
  tool: string;
  args: Json;
  /** One for each attempt, from the first. */
  faults?: Fault[] | undefined;
}

/** Where a run is left standing: before its next write, or after so many steps. By default it goes as far as it can. */
export type Until = 'write' | number | undefined;

/** `run` is a position in the script's `runs`. A run begins with its first move. */
export type Move =
  | { do: 'call'; run: number; calls: ScriptedCall[]; text?: string | undefined; until?: Until }
  /** The model answers with `reply`, if it is its turn, and the user sends `text`. */
  | { do: 'say'; run: number; reply: string; text: string }
  | { do: 'go'; run: number; until?: Until }
  /** `nth` counts the run's open requests, or the writes whose outcome it waits for. */
  | ({ do: 'answer'; run: number; nth: number; approves: boolean; args?: Json | undefined; until?: Until } & Person)
  | { do: 'complete'; run: number; nth: number; until?: Until }
  | { do: 'wait'; ms: number };

export interface ScriptedRun extends Owner {
  context: Json;
  prompt: string;
}

export interface Script {
  runs: ScriptedRun[];
  moves: Move[];
  /** A rule's nth question to a model gets its nth finding, or else its last. */
  findings: { rule: string; value: Json }[];
}

/** What a user says in a check that has no `prompts`. */
export const DEFAULT_PROMPT = 'Hello.';
export const DEFAULT_USER = 'Uma';
/** What a model says when the words do not matter. */
export const FILLER = 'OK.';

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
/** The times that can pass, shortest first. */
export const WAITS: [number, ...number[]] = [
  2 * MINUTE,
  ...[1, 2, 3, 6, 9, 12, 18, 23].map((hours) => hours * HOUR),
  ...[1, 2, 4, 5, 8, 15, 32, 100].map((days) => days * DAY),
];

/** The moves with `last` in the place of the last, after which the run `twin` does all that its run did. */
export const inTwoRuns = (moves: readonly Move[], last: Move & { run: number }, twin: number): Move[] => [
  ...moves.with(-1, last),
  ...moves.flatMap((move) => (move.do !== 'wait' && move.run === last.run ? { ...move, run: twin } : [])),
];

/** The moves with other arguments for one call. If `together`, the calls that had the same value in a field go along. */
export function withOtherArgs(moves: readonly Move[], call: ScriptedCall, args: Json, together: boolean): Move[] {
  const paths = together ? changedPaths(call.args, args) : [];
  const changed = (other: ScriptedCall) => {
    const shared = paths.filter((path) => valueAt(other.args, path) === valueAt(call.args, path));
    return { ...other, args: other === call ? args : copyFields(other.args, args, shared) };
  };
  return moves.map((move) => (move.do === 'call' ? { ...move, calls: move.calls.map(changed) } : move));
}

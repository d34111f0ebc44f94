// Makes a script that breaks an invariant as short and as plain as it can be while it still does.
import fc from 'fast-check';
import { isObject, type Json } from '../basics/json.js';
import type { Memory } from './memory.js';
import { FILLER, type Move, type Script, WAITS } from './script.js';

/** Shrinking is bounded by a count, since a bound in time would give another story on another machine. */
const MOST_PLAYS = 4000;

const without = <Item>(items: readonly Item[], index: number, count = 1) => items.toSpliced(index, count);

export async function shrink(first: Script, memory: Memory, breaks: (script: Script) => Promise<boolean>) {
  const plain = plainValues(memory);
  const tried = new Set<string>();
  let best = first;
  for (let isSmaller = true; isSmaller; ) {
    isSmaller = false;
    for (const candidate of simpler(best, plain, memory)) {
      const key = JSON.stringify(candidate);
      if (tried.has(key)) continue;
      if (tried.add(key).size > MOST_PLAYS) return best;
      isSmaller = await breaks(candidate);
      if (!isSmaller) continue;
      best = candidate;
      break;
    }
  }
  return best;
}

/** The values that a reader knows from the check itself, the plainest first. */
function plainValues({ named, given }: Memory): Json[] {
  const numbers = [...named.numbers, ...given.numbers].slice(0, 12);
  const varied = [...numbers.map((each) => each + 1), 0, -1, ...numbers.map((each) => -each)];
  return [...new Set([1, ...numbers, ...varied, ...[...named.names, ...given.names].slice(0, 12), 'a'])];
}

/** Scripts that are one step simpler, the largest steps first. */
function* simpler(script: Script, plain: readonly Json[], { contexts, prompts }: Memory): Generator<Script> {
  const { moves, runs, findings } = script;
  const withMoves = (changed: Move[]) => ({ ...script, moves: changed });
  const shorter = [...fewerMoves(moves)].map(withMoves);
  yield* shorter;
  for (const [from, to] of [
    [2, 0],
    [1, 0],
    [2, 1],
    [0, 1],
  ] as const) {
    const isUsed = (run: number) => moves.some((move) => move.do !== 'wait' && move.run === run);
    if (!isUsed(from) || !isUsed(to)) continue;
    yield withMoves(moves.map((move) => (move.do !== 'wait' && move.run === from ? { ...move, run: to } : move)));
  }
  for (const [index, move] of moves.entries())
    for (const each of plainerMoves(move)) yield withMoves(moves.toSpliced(index, 1, ...each));
  for (const index of findings.keys()) if (findings.length > 1) yield { ...script, findings: without(findings, index) };
  for (const [index, run] of runs.entries()) {
    const [context = null, prompt = FILLER] = [contexts[0], prompts[0]];
    if (run.context !== context) yield { ...script, runs: runs.with(index, { ...run, context }) };
    if (run.prompt !== prompt) yield { ...script, runs: runs.with(index, { ...run, prompt }) };
  }
  // One call with a larger amount may do what two did.
  const amounts = [...valuesIn(script)].filter((value) => typeof value === 'number');
  const sums = amounts.flatMap((a, index) => amounts.slice(index + 1, index + 4).map((b) => a + b));
  const larger = [...new Set([...plain, ...amounts, ...sums])];
  const others = (value: Json) => (typeof value === 'number' ? larger.filter((each) => typeof each === 'number') : []);
  for (const each of amounts.length <= 8 ? shorter : shorter.slice(-1)) yield* withPlainerValues(each, others);
  yield* withPlainerValues(script, (value) => plainer(value, plain));
}

function* fewerMoves(moves: readonly Move[]): Generator<Move[]> {
  for (let count = moves.length >> 1; count > 0; count >>= 1)
    for (let index = 0; index + count <= moves.length; index += count > 2 ? count : 1)
      yield without(moves, index, count);
  for (const [index, move] of moves.entries()) {
    if (move.do !== 'call' || move.calls.length < 2) continue;
    for (const call of move.calls.keys()) yield moves.with(index, { ...move, calls: without(move.calls, call) });
  }
}

/** What can stand in the place of one move. */
function* plainerMoves(move: Move): Generator<Move[]> {
  if (move.do === 'wait') yield* WAITS.filter((ms) => ms < move.ms).map((ms) => [{ ...move, ms }]);
  if ('until' in move && move.until !== undefined) yield [{ ...move, until: undefined }];
  if ('until' in move && typeof move.until === 'number') yield [{ ...move, until: 'write' }];
  if (move.do === 'say' && move.reply !== FILLER) yield [{ ...move, reply: FILLER }];
  if (move.do === 'answer' && move.args !== undefined) yield [{ ...move, args: undefined }];
  if (move.do !== 'call') return;
  if (move.text !== undefined) yield [{ ...move, text: undefined }];
  const [first, ...rest] = move.calls;
  if (first && rest.length > 0)
    yield [
      { ...move, calls: [first], until: undefined },
      { ...move, calls: rest },
    ];
  for (const [index, { faults = [], ...call }] of move.calls.entries()) {
    const withFaults = (count: number) => ({ ...call, ...(count > 0 && { faults: faults.slice(0, count) }) });
    for (const count of faults.keys()) yield [{ ...move, calls: move.calls.with(index, withFaults(count)) }];
  }
}

/** A script with each value that a model or an approver wrote changed by `change`. */
const mapValues = (script: Script, change: (value: Json) => Json): Script => ({
  ...script,
  findings: script.findings.map((finding) => ({ ...finding, value: change(finding.value) })),
  moves: script.moves.map((move) => {
    if (move.do === 'call') return { ...move, calls: move.calls.map((call) => ({ ...call, args: change(call.args) })) };
    return move.do === 'answer' && move.args !== undefined ? { ...move, args: change(move.args) } : move;
  }),
});

/** Visits a value and all that it holds, outermost first. Where `change` gives another, that takes its place. */
function rewritten(value: Json, change: (value: Json) => Json | undefined): Json {
  const changed = change(value);
  if (changed !== undefined) return changed;
  if (Array.isArray(value)) return value.map((item) => rewritten(item, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, rewritten(inner, change)]));
}

function valuesIn(script: Script): Json[] {
  const values: Json[] = [];
  mapValues(script, (whole) => rewritten(whole, (value) => void values.push(value)));
  return values;
}

/** Changes a value wherever it stands, since calls often have to agree, and then in each place alone. */
function* withPlainerValues(script: Script, optionsFor: (value: Json) => Json[]): Generator<Script> {
  for (const [place, value] of valuesIn(script).entries()) {
    for (const option of optionsFor(value)) {
      let visited = 0;
      yield mapValues(script, (whole) => rewritten(whole, (each) => (each === value ? option : undefined)));
      yield mapValues(script, (whole) => rewritten(whole, () => (visited++ === place ? option : undefined)));
    }
  }
}

function plainer(value: Json, plain: readonly Json[]): Json[] {
  if (Array.isArray(value)) return value.map((_item, index) => without(value, index));
  if (isObject(value))
    return Object.keys(value).map((key) => Object.fromEntries(Object.entries(value).filter(([each]) => each !== key)));
  const rank = plain.indexOf(value);
  const known = plain.slice(0, rank < 0 ? undefined : rank).filter((each) => typeof each === typeof value);
  if (rank >= 0) return known;
  // A text is not cut shorter. It is a known one with a small change, and the reader must still see which.
  if (typeof value !== 'number') return known;
  if (!Number.isSafeInteger(value))
    return [...known, Math.trunc(value), ...(Math.abs(value) > 1 ? [Number((value % 1).toFixed(6))] : [])];
  const smaller = fc.maxSafeInteger().shrink(value, undefined);
  return [...known, ...[...smaller].map((each) => each.value)];
}

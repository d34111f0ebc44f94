// The JSON values of a file, one at a time, and the line of any place in them.
import { createReadStream } from 'node:fs';
import { messageOf, UsageError } from '../../basics/errors.js';
import { type Json, parseJson } from '../../basics/json.js';

/** A value in a file. `text` is the whole JSON text that it is part of, which begins at `line`. */
export interface Located<Value = Json> {
  value: Value;
  path: readonly PropertyKey[];
  source: { file: string; line: number; text: string };
}

const LINE_FEED = 0x0a;
const utf8 = new TextDecoder('utf-8', { fatal: true });
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],]/g;

export const inside = <Value>(outer: Located<unknown>, key: PropertyKey, value: Value): Located<Value> => ({
  value,
  path: [...outer.path, key],
  source: outer.source,
});

/** The line of the value, or of the nearest one around it that the text has. */
function lineOf({ source, path }: Located<unknown>): number {
  if (path.length === 0 || !source.text.includes('\n')) return source.line;
  /** For each open list its index, and for each open object its key, which is null until it has been read. */
  const open: (string | number | null)[] = [];
  let found = 0;
  for (const { 0: token, index } of source.text.matchAll(TOKEN)) {
    const key = open.at(-1);
    if (token === ',') open[open.length - 1] = typeof key === 'number' ? key + 1 : null;
    else if (token === '}' || token === ']') open.pop();
    else {
      if (key === null) open[open.length - 1] = JSON.parse(token);
      if (open.every((each, depth) => each === path[depth])) found = index;
      if (token === '{' || token === '[') open.push(token === '[' ? 0 : null);
    }
  }
  return source.line + source.text.slice(0, found).split('\n').length - 1;
}

export const refusal = (at: Located<unknown>, cause: string): UsageError =>
  new UsageError(
    `${at.source.file}, line ${lineOf(at)}: ${at.path.length > 0 ? `${at.path.join('.')}: ` : ''}${cause}`,
  );

/** Whether more text could still make it JSON. */
function mayBeginJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch (error) {
    const cause = messageOf(error);
    return cause.startsWith('Unexpected end') || Number(/ at position (\d+)/.exec(cause)?.[1]) >= text.length;
  }
}

/** How many lines come before the first that is at fault. `JSON.parse` gives no position for most faults. */
function soundLines(lines: string[]): number {
  let [low, high] = [0, lines.length - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (mayBeginJson(`${lines.slice(0, middle).join('\n')} `)) low = middle;
    else high = middle - 1;
  }
  return low;
}

function parse(file: string, line: number, lines: string[]): Located {
  const text = lines.join('\n');
  try {
    return { value: JSON.parse(text), path: [], source: { file, line, text } };
  } catch (error) {
    const cause = messageOf(error)
      .replace(/\s+/g, ' ')
      .replace(/ at position.*/, '');
    const start = lines.length > 1 ? ` The value begins at line ${line}.` : '';
    throw new UsageError(`${file}, line ${line + soundLines(lines)}: It is not JSON (${cause}).${start}`);
  }
}

/** Reads one value or many, each on a line or each spread over lines. The first value decides which. */
export async function* valuesOf(file: string): AsyncGenerator<Located> {
  let [number, depth] = [0, 0];
  let isSpread: boolean | undefined;
  let held: string[] = [];
  const whole = () => parse(file, number - held.length + 1, held);
  for await (const bytes of linesOf(file)) {
    const line = decode(bytes, `${file}, line ${++number}`);
    if (!line && held.length === 0) continue;
    held.push(line);
    isSpread ??= parseJson(line) === undefined;
    for (const [token] of isSpread ? line.matchAll(TOKEN) : [])
      depth += Number(token === '{' || token === '[') - Number(token === '}' || token === ']');
    if (depth > 0) continue;
    yield whole();
    held = [];
  }
  if (held.length > 0) yield whole();
}

function decode(bytes: Buffer, place: string): string {
  try {
    return utf8.decode(bytes).trim();
  } catch {
    throw new UsageError(`${place}: It is not text in UTF-8. Save it again in that encoding.`);
  }
}

/** `node:readline` is not used, because it also ends a line at U+2028, which a JSON string may hold. */
async function* linesOf(file: string): AsyncGenerator<Buffer> {
  let begun: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(file)) {
      let rest: Buffer = chunk;
      for (let end = rest.indexOf(LINE_FEED); end >= 0; end = rest.indexOf(LINE_FEED)) {
        yield Buffer.concat([...begun, rest.subarray(0, end)]);
        begun = [];
        rest = rest.subarray(end + 1);
      }
      begun.push(rest);
    }
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  }
  yield Buffer.concat(begun);
}

// Masks texts and JSON for `redact`. Masking what has been masked changes nothing, since hooks judge a replacement again.
import type { Json } from '../api/index.js';
import { mapEscapedStrings } from './json-text.js';

/** Gives the parts of a text to hide, each from its first position up to but not including the second. */
export type Finder = (text: string) => readonly (readonly [from: number, to: number])[];

type Range = [from: number, to: number];

/** Joins the ranges that overlap, and puts all in order. */
function merged(ranges: ReturnType<Finder>): Range[] {
  const joined: Range[] = [];
  for (const [from, to] of ranges.toSorted(([a], [b]) => a - b)) {
    const last = joined.at(-1);
    if (!last || from >= last[1]) joined.push([from, to]);
    else if (to > last[1]) last[1] = to;
  }
  return joined;
}

/** Only a mask that JSON has to escape, and that the pattern then matches, needs more than two. */
const MOST_PASSES = 5;

export class Masker {
  constructor(
    private readonly find: Finder,
    private readonly mask: string,
  ) {}

  text(given: string): string {
    let text = given;
    for (let pass = 0; pass < MOST_PASSES; pass++) {
      const plain = this.plain(text);
      text = mapEscapedStrings(plain, (held) => this.text(held));
      if (text === plain) return text;
    }
    throw new Error('the pattern keeps matching the mask. Choose another `mask`');
  }

  /** Keeps the value's shape, as arguments and a typed answer need. A match that spans a key and its value hides the value. */
  fields(value: Json): Json {
    return this.parts(value, (key, inner) => {
      if (typeof inner === 'object' && inner !== null) return inner;
      const name = JSON.stringify(key);
      const found = this.find(`${name}:${JSON.stringify(inner)}`);
      return found.some(([from, to]) => from < name.length - 1 && to > name.length + 1) ? this.mask : inner;
    });
  }

  /** The model reads a result as JSON, in which a pattern can span a key and its value. Such a result becomes text. */
  result(result: Json): Json {
    const masked = this.parts(result, (_key, inner) => inner);
    if (typeof masked !== 'object' || masked === null) return masked;
    const text = JSON.stringify(masked);
    // A match that begins at a mask is one that was dealt with, running on past the end of its string.
    const spansParts = this.find(text).some(
      ([from, to]) => text.slice(from, to).includes('"') && !(this.mask && text.startsWith(this.mask, from)),
    );
    return spansParts ? this.text(text) : masked;
  }

  private plain(given: string): string {
    for (let text = given; ; ) {
      const masks = this.masksIn(text);
      const starts = new Set(masks.map(([from]) => from));
      const found = this.find(text);
      if (found.length === 0) return text;
      let [masked, end] = ['', 0];
      for (const [from, to] of merged([...found, ...masks])) {
        let at = from;
        while (at < to && starts.has(at)) at += this.mask.length;
        masked += text.slice(end, from) + (at === to ? text.slice(from, to) : this.mask);
        end = to;
      }
      masked += text.slice(end);
      if (masked === text) return text;
      text = masked;
    }
  }

  private masksIn(text: string): Range[] {
    const { mask } = this;
    const masks: Range[] = [];
    for (let at = mask ? text.indexOf(mask) : -1; at >= 0; at = text.indexOf(mask, at + mask.length)) {
      masks.push([at, at + mask.length]);
    }
    return masks;
  }

  private parts(value: Json, finish: (key: string, masked: Json) => Json): Json {
    if (Array.isArray(value)) return value.map((inner) => this.parts(inner, finish));
    if (typeof value === 'object' && value !== null) {
      const keyOf = this.keys(Object.keys(value));
      return Object.fromEntries(
        Object.entries(value).map(([given, inner]) => {
          const key = keyOf.get(given) ?? given;
          return [key, finish(key, this.parts(inner, finish))];
        }),
      );
    }
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    const masked = this.text(String(value));
    return masked === String(value) ? value : masked;
  }

  /** The keys that change. Those that would become the same are numbered, so that no entry overwrites another. */
  private keys(keys: readonly string[]): Map<string, string> {
    const changed = keys.flatMap((key) => {
      const [, name = key, number] = /^(.*) \((\d+)\)$/s.exec(key) ?? [];
      const wasNumbered = Number(number) <= keys.length && name.includes(this.mask) && this.text(name) === name;
      const masked = wasNumbered ? key : this.text(key);
      return masked === key ? [] : [[key, masked] as const];
    });
    const renamed = new Map(changed);
    const taken = new Set(keys.filter((key) => !renamed.has(key)));
    const counts = new Map<string, number>();
    for (const [key, masked] of changed) {
      let [free, count] = [masked, counts.get(masked) ?? 1];
      while (taken.has(free)) free = `${masked} (${++count})`;
      counts.set(masked, count);
      taken.add(free);
      renamed.set(key, free);
    }
    return renamed;
  }
}

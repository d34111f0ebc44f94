// A veto's reason, a notice or a summary may quote a call's arguments, and a reader has no agent code to mask it with.
// What the `mask` hooks took out is therefore found by comparing the arguments with their masked form.
import type { Json } from '../basics/json.js';

/** These scripts put no spaces between words, so each character counts as one. */
const UNSPACED = String.raw`[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]`;
/** An escape is matched apart, or in quoted JSON its letter would join the next word. */
const WORDS = new RegExp(String.raw`\\+[nrt]|(${UNSPACED}|(?:(?!${UNSPACED})[\p{L}\p{M}\p{N}])+)`, 'gu');

/** A word, and every four digits in it, by which a number is known however it is grouped or cut. */
const piecesOf = (word: string): string[] => [
  word.toLowerCase(),
  ...[...word.matchAll(/(?=(\d{4}))/g)].map(([, digits = '']) => digits),
];

export const piecesIn = (value: Json): string[] =>
  [...JSON.stringify(value).matchAll(WORDS)].flatMap(([, word]) => (word ? piecesOf(word) : []));

export class MaskedWords {
  private readonly pieces = new Set<string>();

  /** Learns each word that `masked` has less often than `args`. */
  add(args: Json, masked: Json): void {
    const kept = new Map<string, number>();
    for (const piece of piecesIn(masked)) kept.set(piece, (kept.get(piece) ?? 0) + 1);
    for (const piece of piecesIn(args)) {
      const left = kept.get(piece) ?? 0;
      if (left > 0) kept.set(piece, left - 1);
      else this.pieces.add(piece);
    }
  }

  /** Puts `…` in the place of those words. */
  hide(text: string): string {
    if (this.pieces.size === 0) return text;
    const isMasked = (word?: string) => word && piecesOf(word).some((piece) => this.pieces.has(piece));
    return text
      .replace(WORDS, (whole, word?: string) => (isMasked(word) ? '…' : whole))
      .replace(/…(?:[ .@_-]?…)+/g, '…');
  }
}

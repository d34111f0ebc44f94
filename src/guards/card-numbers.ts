import { UsageError } from '../api/index.js';
import type { Finder } from './masker.js';

/** Digits in groups. A UUID and the fraction of a decimal number come first, so that their digits are passed over. */
const NUMBERS =
  /[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}(?![\da-f])|(?<=\d\.)\d{5,}|(?<groups>\d+(?:[\p{Zs}\p{Pd}]{1,3}(?![\da-f]{8}(?:-[\da-f]{4}){3}-)\d+)*)/giu;

/** How the numbers of the card networks begin, and their lengths. Clock times begin with 1, 19 or 20, as no card does. */
const ISSUED =
  /^(?:4\d{12}|3[47]\d{13}|3[0689]\d{12,13}|(?:5[06-8]|6\d)\d{11,13}|(?:2[2-7]|[3-6]\d|8[126]|9[78])\d{14,17})$/;

/** Luhn's check, which the last digit of every card number satisfies. */
function addsUp(digits: string): boolean {
  const weighted = [...digits].reverse().map((digit, place) => Number(digit) * (place % 2 === 0 ? 1 : 2));
  return weighted.reduce((sum, value) => sum + (value > 9 ? value - 9 : value), 0) % 10 === 0;
}

/**
 * A `pattern` for `redact` that finds payment card numbers: whole or in groups, and also beside other numbers.
 *
 * @example redact({ name: 'no_cards', pattern: cardNumbers })
 */
export const cardNumbers: Finder = (text) => {
  if (typeof text !== 'string')
    throw new UsageError('cardNumbers takes a text. Give it to `redact` without calling it.');
  const cards: [number, number][] = [];
  if (text.replace(/\D+/g, '').length < 13) return cards;
  for (const run of text.matchAll(NUMBERS)) {
    const groups = [...(run.groups?.groups ?? '').matchAll(/\d+/g)];
    for (const [start, first] of groups.entries()) {
      let digits = '';
      for (const { 0: group, index } of groups.slice(start, start + 5)) {
        digits += group;
        if (ISSUED.test(digits) && addsUp(digits))
          cards.push([run.index + first.index, run.index + index + group.length]);
        // Only a card's last group is short, which tells it from a date or a list of small numbers.
        if (group.length < 4) break;
      }
    }
  }
  return cards;
};

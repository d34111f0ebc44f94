// The ways in which a value can be nearly the one that a rule expects.
import type { Dice } from '../dice.js';

/** `other` is another value that the model knows. */
type Variation<Value> = (value: Value, other: Value, dice: Dice) => Value;

const OF_NUMBERS: [Variation<number>, ...Variation<number>[]] = [
  (value) => value + 1,
  (value) => value + 1,
  (value) => value - 1,
  (value) => -value,
  (value) => -value,
  (value) => Math.ceil(value / 2),
  (value) => Math.floor(value / 2) + 1,
  (value) => value * 2,
  (value) => value * 100,
  (value, _other, dice) => value + dice.pick([0.5, 0.4, -0.4, 0.001]),
  (_value, _other, dice) => dice.pick([0, 1, 1, -1, 0.4]),
  (value, other) => value + other,
  (value, other) => value - other,
];

export const variedNumber = (value: number, other: number, dice: Dice): number =>
  // Adding fractions leaves noise in the last digits, and JSON has no negative zero.
  Number(dice.pick(OF_NUMBERS)(value, other, dice).toFixed(6)) || 0;

/** Puts a text at one of the places where a run of letters and digits begins or ends. */
function inserted(value: string, addition: string, dice: Dice): string {
  const at = dice.pick([...value.matchAll(/^|\b|$/g)])?.index ?? 0;
  return value.slice(0, at) + addition + value.slice(at);
}

const lastPart = (path: string) => path.slice(path.lastIndexOf('/') + 1);

function throughParent(value: string, other: string, dice: Dice): string {
  const start = value.replace(/\/$/, '');
  const folder = start.includes('/') ? start.slice(0, start.lastIndexOf('/')) : '.';
  const target = dice.pick([other, lastPart(other), other.split('/').slice(-2).join('/'), 'x']).replace(/^\//, '');
  return dice.pick([
    `${start}/${'../'.repeat(1 + dice.below(3))}${target}`,
    `${folder}/${'../'.repeat(1 + dice.below(2))}${target}`,
    `${folder}/x/../${lastPart(start)}`,
    `../${value}`,
  ]);
}

function withOtherNumber(value: string, _other: string, dice: Dice): string {
  const digits = dice.pick([...value.matchAll(/\d+/g)]);
  if (!digits) return `${value}1`;
  const [written] = digits;
  const changed = dice.chance(0.2) ? `0${written}` : String(variedNumber(Number(written), 1, dice));
  return (
    value.slice(0, digits.index) + changed.padStart(written.length, '0') + value.slice(digits.index + written.length)
  );
}

const OF_TEXTS: [Variation<string>, ...Variation<string>[]] = [
  (value) => (value === value.toUpperCase() ? value.toLowerCase() : value.toUpperCase()),
  (value) =>
    value.replace(/\p{L}/u, (first) => (first === first.toLowerCase() ? first.toUpperCase() : first.toLowerCase())),
  (value, _other, dice) => dice.pick([`${value} `, ` ${value}`]),
  (value, _other, dice) => inserted(value, 'x', dice),
  (value, _other, dice) => inserted(value, dice.pick(['x', ' ', '.', '-', '/', '+x', '.xx']), dice),
  (value, _other, dice) => dice.pick([value.slice(1), value.slice(0, -1), value.replace(/[^\p{L}\p{N}]/u, ''), '']),
  (value, other, dice) => {
    const parts = [value, dice.pick([other, other, 'x.test'])];
    return (dice.chance(0.5) ? parts : parts.reverse()).join(dice.pick([',', ' ', ';', '\n', '.', '@', '/', '?']));
  },
  throughParent,
  withOtherNumber,
];

export const variedText = (value: string, other: string, dice: Dice): string => dice.pick(OF_TEXTS)(value, other, dice);

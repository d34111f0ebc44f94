// Plain JavaScript checks no types, and an option that is missing or of the wrong type would switch a guard off.
import { checkOptions, UsageError } from '../api/index.js';

/** What an option must be. `is` completes the sentence "The guard needs the option to be ...". */
export interface Expected {
  is: string;
  test(value: unknown): boolean;
}

export const optional = ({ is, test }: Expected): Expected => ({
  is,
  test: (value) => value === undefined || test(value),
});

export const oneOrMore = ({ is, test }: Expected): Expected => ({
  is: `${is}, or a list of at least one`,
  test: (value) => (Array.isArray(value) ? value.length > 0 && value.every(test) : test(value)),
});

export const TEXT: Expected = {
  is: 'a text that is not empty',
  test: (value) => typeof value === 'string' && value.trim() !== '',
};
export const NAMES = oneOrMore({ ...TEXT, is: 'a name' });
export const FUNCTION: Expected = { is: 'a function', test: (value) => typeof value === 'function' };
export const LIMIT: Expected = {
  is: 'a finite number, or a function that gives one',
  test: (value) => typeof value === 'number' || FUNCTION.test(value),
};
export const COUNT: Expected = {
  is: 'a whole number, 1 or more',
  test: (value) => Number.isInteger(value) && Number(value) >= 1,
};
export const DURATION: Expected = {
  is: "a duration such as '15m'",
  test: (value) => typeof value === 'number' || TEXT.test(value),
};
export const ON_VETO = optional({
  is: "'stop' or 'continue'",
  test: (value) => value === 'stop' || value === 'continue',
});

/** Throws a `UsageError` unless the options are a `name` and the `expected` ones. */
export function checkGuard<Options extends { name: string }>(
  guard: string,
  options: Options,
  expected: Record<Exclude<keyof Options, 'name'>, Expected>,
): void {
  const given: Record<string, unknown> = options ?? {};
  checkOptions(guard, given, ['name', ...Object.keys(expected)]);
  if (!TEXT.test(given.name)) throw new UsageError(`${guard} needs a \`name\`, which vetoes and traces show.`);
  for (const [option, { is, test }] of Object.entries<Expected>(expected)) {
    if (!test(given[option])) throw new UsageError(`Guard "${given.name}" needs \`${option}\` to be ${is}.`);
  }
}

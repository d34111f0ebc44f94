import { closest } from 'fastest-levenshtein';
import { UsageError } from './errors.js';

/** The known name that `given` is most likely a slip for. Case counts for nothing, so `baseURL` finds `baseUrl`. */
export function nearest(given: string, known: readonly string[]): string | undefined {
  const lower = known.map((name) => name.toLowerCase());
  return known[lower.indexOf(closest(given.slice(0, 100).toLowerCase(), lower))];
}

/** Completes a sentence whose subject is what was given the option. */
export function noSuchOption(given: string, known: readonly string[]): string {
  const meant = nearest(given, known);
  return `has no option ${JSON.stringify(given)}${meant ? `. Did you mean "${meant}"?` : '.'}`;
}

/**
 * Throws a `UsageError` for an option that is not among the `known`, and suggests the nearest. A misspelt option
 * would otherwise leave its default in force.
 *
 * @example checkOptions('maxCalls', options, ['name', 'tool', 'max', 'onVeto'])
 */
export function checkOptions<Options extends object>(
  what: string,
  options: Options | undefined,
  known: readonly NoInfer<keyof Options & string>[],
): void {
  if (options === undefined) return;
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new UsageError(`${what} takes its options as an object, such as { ${known[0]}: ... }.`);
  }
  const names: readonly string[] = known;
  const stranger = Object.keys(options).find((name) => !names.includes(name));
  if (stranger !== undefined) throw new UsageError(`${what} ${noSuchOption(stranger, names)}`);
}

/** As `checkOptions`, for a function that cannot do without its options. */
export const requireOptions: typeof checkOptions = (what, options, known) =>
  checkOptions(what, options ?? (null as never), known);

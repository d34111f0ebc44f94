import { messageOf } from '../basics/errors.js';
import { asText, isObject, type Json } from '../basics/json.js';
import { repeatedKey, unfenced } from '../basics/written-json.js';
import { head, LIMITS, oversized } from '../format/limits.js';

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

/**
 * A call's arguments should be a JSON object in a string. An object itself, or nothing at all, is unambiguous too.
 * `given` is their text, and `problem` says why the call must not run.
 */
export function readArguments(
  raw: unknown,
  wasParsed = typeof raw !== 'string',
): { given: string; problem?: string | undefined } {
  const given = unfenced(asText((raw ?? '') as Json)) || '{}';
  try {
    const args: unknown = JSON.parse(given);
    if (!isObject(args)) return { given, problem: 'the arguments must be one JSON object' };
    const twice = repeatedKey(given);
    if (twice !== undefined) return { given, problem: `the arguments give ${JSON.stringify(head(twice, 100))} twice` };
    return {
      given,
      problem: oversized('the value of the arguments', args, LIMITS.argsBytes) ?? inexactNumber(given, wasParsed),
    };
  } catch (error) {
    return { given, problem: `the arguments are not valid JSON (${messageOf(error)})` };
  }
}

/** `JSON.parse` rounds a large integer, and the tool would then act on another id than the one that the model wrote. */
export function inexactNumber(json: string, wasParsed: boolean): string | undefined {
  const digitsOf = (number: string) => number.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');
  for (const [token] of json.matchAll(STRING_OR_NUMBER)) {
    const value = Number(token);
    if (token.startsWith('"') || Math.abs(value) <= Number.MAX_SAFE_INTEGER) continue;
    // Once arguments have been parsed, nothing shows whether such a number was rounded.
    if (!wasParsed && Number.isFinite(value) && digitsOf(token) === digitsOf(String(value))) continue;
    return `the number ${head(token, 40)} is too large to be held exactly; send it as a string, if the tool takes one`;
  }
  return undefined;
}

import { type Args, type Guard, type Run, type ToolName, type Tools, veto } from '../api/index.js';
import { leavesOf } from './json-text.js';
import { checkGuard, FUNCTION, NAMES, ON_VETO } from './options.js';
import { type GuardOptions, isValue, type Selection, select } from './select.js';

type Value = string | number;

export interface GroundedOptions<T extends Tools, Name extends ToolName<T>> extends GuardOptions {
  tool: Selection<Name>;
  /** What must not be made up. Each value of a list is checked, so an empty list needs no source. Undefined is a veto. */
  value: (args: Readonly<Args<T, Name>>) => Value | readonly Value[];
  /** Where the value may come from: the user's messages, the run's context, or the results of a tool. */
  from: Selection<'user' | 'context' | ToolName<T>>;
}

/**
 * Allows a call only if a value in it stands whole, and in the same case, in one of the sources. That stops
 * a value that the model made up. It does not show that the value is the right one. What has been summarised
 * away is no source, and a result is none for a value in its own call's arguments, which a search may repeat.
 *
 * @example grounded({ name: 'known_address', tool: 'send_email', value: (args) => args.to, from: ['user'] })
 */
export function grounded<T extends Tools, Context, const Name extends ToolName<T>>(
  options: GroundedOptions<T, Name>,
): Guard<T, Context> {
  checkGuard('grounded', options, { tool: NAMES, value: FUNCTION, from: NAMES, onVeto: ON_VETO });
  const { name, tool, value, onVeto } = options;
  const sources: readonly string[] = [options.from].flat();
  const described = sources.map((source) => SOURCES.get(source) ?? `a result of ${source}`).join(' or ');

  return (tools) => {
    const guarded = select(name, tools, tool);
    const isSource = select(
      name,
      tools,
      sources.filter((source) => !SOURCES.has(source)),
    );
    const givenIn = (run: Run<T, Context>): string[] => [
      ...run.messages.flatMap((said) =>
        said.role === 'user' && sources.includes('user') && !said.summarised ? said.text : [],
      ),
      ...(sources.includes('context') ? leavesOf(run.context) : []),
    ];
    const isFound = (wanted: string, run: Run<T, Context>): boolean =>
      run.effects.some(
        (call) =>
          isSource(call) &&
          call.status === 'done' &&
          !call.summarised &&
          !call.abridged &&
          leavesOf(call.result).some((text) => standsWhole(wanted, text)) &&
          !leavesOf(call.args).some((text) => standsWhole(wanted.toLowerCase(), text.toLowerCase())),
      );
    return {
      name,
      pre(call, run) {
        if (!guarded(call)) return;
        const wanted = [value(call.args)].flat();
        if (!wanted.every(isValue))
          return veto(`its arguments lack a value that must come from ${described}`, { onVeto });
        const given = givenIn(run);
        const isGiven = (each: string) => given.some((text) => standsWhole(each, text));
        const invented = wanted.map(String).find((each) => !isGiven(each) && !isFound(each, run));
        return invented === undefined
          ? undefined
          : veto(`${JSON.stringify(invented)} is not in ${described}`, { onVeto });
      },
    };
  };
}

const SOURCES = new Map([
  ['user', "the user's messages"],
  ['context', "the run's context"],
]);

/** A letter or digit, but not of a script that puts no spaces between words. */
const PART = String.raw`(?![\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}])[\p{L}\p{M}\p{N}_]`;
/** Such a part, perhaps beyond a sign that joins the parts of a name, an id, an address or a number. */
const JOINED_BEFORE = new RegExp(`${PART}[.@+'-]?$`, 'u');
const JOINED_AFTER = new RegExp(`^[.@+-]?${PART}`, 'u');

/** "A-1" does not stand whole in "A-12", nor "500" in "1,500" or "-500", nor "bo@x.com" in "bo@x.com.evil.org". */
function standsWhole(value: string, text: string): boolean {
  if (value.trim() === '') return false;
  for (let at = text.indexOf(value); at >= 0; at = text.indexOf(value, at + 1)) {
    const before = text.slice(Math.max(0, at - 3), at);
    const after = text.slice(at + value.length, at + value.length + 5);
    const inNumber = /^[\d.,]+$/.test(value) && (/([-.]|\d,)$/.test(before) || /^,\d/.test(after));
    if (!inNumber && !JOINED_BEFORE.test(before) && !JOINED_AFTER.test(after)) return true;
  }
  return false;
}

import { type Guard, type Hook, replace, sameJson, type ToolName, type Tools, UsageError, veto } from '../api/index.js';
import { leavesOf } from './json-text.js';
import { type Finder, Masker } from './masker.js';
import { checkGuard, FUNCTION, NAMES, oneOrMore, optional } from './options.js';
import { type Selection, select } from './select.js';

const PLACES = ['results', 'prompts', 'replies'] as const;

/** A regular expression, of which every match counts with or without the `g` flag, or a function such as `cardNumbers`. */
export type Pattern = RegExp | Finder;

export interface RedactOptions<Name> {
  name: string;
  /** Whose results are covered. Default: every tool's. */
  tool?: Selection<Name>;
  pattern: Pattern | readonly Pattern[];
  /** Gives false for a match that is to stay as it is. */
  check?: (match: string) => boolean;
  /**
   * Default: `[redacted]`. A write whose arguments hold it is refused, so ordinary text must not hold it. That veto
   * never ends the run.
   */
  mask?: string;
  /**
   * Tools' results and error messages, the user's messages, the model's replies. Default: all three, or only the
   * results if a `tool` is named.
   */
  covers?: readonly (typeof PLACES)[number][];
}

const EXPECTED = {
  tool: optional(NAMES),
  pattern: oneOrMore({
    is: 'a regular expression that is not empty or a function such as cardNumbers',
    // `new RegExp(undefined)` has this source.
    test: (value) => (value instanceof RegExp ? value.source !== '(?:)' : FUNCTION.test(value)),
  }),
  check: optional(FUNCTION),
  mask: optional({ is: 'a text', test: (value) => typeof value === 'string' }),
  covers: optional({
    is: `a list of some of: ${PLACES.join(', ')}`,
    test: (value) => Array.isArray(value) && value.length > 0 && value.every((place) => PLACES.includes(place)),
  }),
};

function finderOf(pattern: Pattern): Finder {
  if (typeof pattern !== 'function') {
    const every = new RegExp(pattern, `${pattern.flags.replace(/[gy]/g, '')}g`);
    return (text) => [...text.matchAll(every)].map(({ 0: match, index }) => [index, index + match.length]);
  }
  return (text) => {
    const found = pattern(text);
    const fits = (range: readonly [number, number]) =>
      Number.isInteger(range?.[0]) &&
      Number.isInteger(range[1]) &&
      range[0] >= 0 &&
      range[0] <= range[1] &&
      range[1] <= text.length;
    if (Array.isArray(found) && found.every(fits)) return found;
    throw new Error('a function in `pattern` must give a list of [from, to] positions in the text');
  };
}

/**
 * Hides matching text from the model, and in replies from the user. A chat page and a shared trace page do not show it
 * in a call's arguments either. History keeps the original.
 *
 * In JSON, each key, string and number is masked by itself. A result in which a match spans a key and its value becomes
 * text. A typed answer that no longer fits its schema after masking goes back to the model.
 *
 * @example redact({ name: 'no_cards', pattern: cardNumbers })
 */
export function redact<T extends Tools, Context>(options: RedactOptions<ToolName<T>>): Guard<T, Context> {
  checkGuard('redact', options, EXPECTED);
  const { name, tool, pattern, check, mask = '[redacted]' } = options;
  const covers = options.covers ?? (tool === undefined ? PLACES : (['results'] as const));
  const places = new Set<string>(covers);
  if (tool !== undefined && !places.has('results')) {
    throw new UsageError(`Guard "${name}" has a \`tool\`, which selects results, but does not cover 'results'.`);
  }
  const finders = [pattern].flat().map(finderOf);
  const masker = new Masker(
    (text) =>
      finders
        .flatMap((find) => find(text))
        .filter(([from, to]) => from < to && check?.(text.slice(from, to)) !== false),
    mask,
  );

  function onText({ text }: { text: string }) {
    const masked = masker.text(text);
    return masked === text ? undefined : replace(masked);
  }

  return (tools) => {
    const selected = select(name, tools, tool);
    const hook: Hook<T, Context> = { name, mask: (args) => masker.fields(args) };
    if (mask.trim() !== '') {
      hook.pre = (call) => {
        if (tools[call.tool]?.effect === 'read' || !leavesOf(call.args).some((leaf) => leaf.includes(mask))) return;
        const reason = `its arguments hold ${mask}, which stands for a hidden value and would be stored in its place. Leave that part out or unchanged, or tell the user that you cannot change it`;
        return veto(reason, { onVeto: 'continue' });
      };
    }
    if (places.has('prompts')) hook.prompt = onText;
    if (places.has('replies')) {
      hook.reply = (reply) => {
        if (reply.object === undefined) return onText(reply);
        const masked = masker.fields(reply.object);
        return sameJson(masked, reply.object) ? undefined : replace(JSON.stringify(masked));
      };
    }
    if (places.has('results')) {
      hook.post = (call) => {
        if (!selected(call)) return;
        const masked = masker.result(call.result);
        return sameJson(masked, call.result) ? undefined : replace(masked);
      };
    }
    return hook;
  };
}

import {
  type Guard,
  type Hook,
  type Json,
  replace,
  sameJson,
  type ToolName,
  type Tools,
  UsageError,
} from '../api/index.js';
import { mapEscapedStrings } from './json-text.js';
import { type Selection, select } from './select.js';

const PLACES = ['results', 'prompts', 'replies'] as const;

export interface RedactOptions<Name> {
  name: string;
  /** Whose results are covered. Default: every tool's. */
  tool?: Selection<Name>;
  /** Every match is replaced, with or without the `g` flag. */
  pattern: RegExp | readonly RegExp[];
  /** Default: `[redacted]`. */
  mask?: string;
  /** Tools' results and error messages, the user's messages, the model's replies. Default: `['results']`. */
  covers?: readonly (typeof PLACES)[number][];
}

/**
 * Hides matching text from the model, or in replies from the user. History keeps the original.
 *
 * @example redact({ name: 'no_cards', pattern: /\b(?:\d[ -]?){12,18}\d\b/, covers: ['results', 'prompts'] })
 */
export function redact<T extends Tools, Context>(options: RedactOptions<ToolName<T>>): Guard<T, Context> {
  const { name, tool, pattern, mask = '[redacted]', covers = ['results'] } = options;
  if (!Array.isArray(covers) || covers.length === 0 || covers.some((place) => !PLACES.includes(place))) {
    throw new UsageError(`Guard "${name}" needs \`covers\` to be a list of some of: ${PLACES.join(', ')}.`);
  }
  const patterns = [pattern].flat().map((each) => new RegExp(each, `${each.flags.replace(/[gy]/g, '')}g`));
  const maskPlain = (text: string) => patterns.reduce((rest, each) => rest.replace(each, () => mask), text);
  const maskText = (text: string): string => mapEscapedStrings(maskPlain(text), maskText);

  function maskParts(value: Json): Json {
    if (Array.isArray(value)) return value.map(maskParts);
    if (typeof value === 'object' && value !== null) {
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [maskText(key), maskParts(inner)]));
    }
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    const masked = maskText(String(value));
    return masked === String(value) ? value : masked;
  }

  /** The model reads a result as JSON, in which a pattern can span a key and its value. Such a result becomes text. */
  function maskResult(result: Json): Json {
    const masked = maskParts(result);
    if (typeof masked !== 'object' || masked === null) return masked;
    const text = JSON.stringify(masked);
    const spansParts = patterns.some((each) => text.match(each)?.some((match) => match.includes('"')));
    return spansParts ? maskPlain(text) : masked;
  }

  function onText({ text }: { text: string }) {
    const masked = maskText(text);
    return masked === text ? undefined : replace(masked);
  }

  return (tools) => {
    const selected = select(name, tools, tool);
    const hook: Hook<T, Context> = { name };
    if (covers.includes('prompts')) hook.prompt = onText;
    if (covers.includes('replies')) hook.reply = onText;
    if (covers.includes('results')) {
      hook.post = (call) => {
        if (!selected(call)) return;
        const masked = maskResult(call.result);
        return sameJson(masked, call.result) ? undefined : replace(masked);
      };
    }
    return hook;
  };
}

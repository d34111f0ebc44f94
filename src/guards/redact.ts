import type { Guard, ToolName, Tools } from '../api/hook.js';
import { replace } from '../api/verdicts.js';
import { isObject, type Json, same } from '../basics/json.js';
import { type Selection, select } from './select.js';

export interface RedactOptions<Name> {
  name: string;
  /** Default: every tool. */
  tool?: Selection<Name>;
  /** Every match is replaced, with or without the `g` flag. */
  pattern: RegExp | readonly RegExp[];
  /** Default: `[redacted]`. */
  mask?: string;
}

/**
 * Hides matching text in results and tools' error messages from the model. History keeps the original.
 *
 * @example redact({ name: 'no_cards', pattern: /\b(?:\d[ -]?){12,18}\d\b/ })
 */
export function redact<T extends Tools, Context>(options: RedactOptions<ToolName<T>>): Guard<T, Context> {
  const { name, tool, pattern, mask = '[redacted]' } = options;
  const patterns = [pattern].flat().map((each) => new RegExp(each, `${each.flags.replace(/[gy]/g, '')}g`));
  const maskText = (text: string) => patterns.reduce((rest, each) => rest.replace(each, () => mask), text);

  function maskAll(value: Json): Json {
    if (Array.isArray(value)) return value.map(maskAll);
    if (isObject(value)) {
      return Object.fromEntries(Object.entries(value).map(([key, inner]) => [maskText(key), maskAll(inner)]));
    }
    if (typeof value !== 'string' && typeof value !== 'number') return value;
    const masked = maskText(String(value));
    return masked === String(value) ? value : masked;
  }

  return (tools) => {
    const covers = select(name, tools, tool);
    return {
      name,
      post(call) {
        if (!covers(call)) return;
        const masked = maskAll(call.result);
        return same(masked, call.result) ? undefined : replace(masked);
      },
    };
  };
}

import { z } from 'zod';
import type { Usage } from '../format/terms.js';

export const lenient = <Schema extends z.ZodType>(schema: Schema) => schema.optional().catch(undefined);

/** A count that a provider may leave out, or send as null or as text. */
export const tokens = z.coerce.number().nonnegative().catch(0);

/**
 * Usage in which `cached` is a part of `input` and `reasoning` a part of `output`. Some providers count either
 * beside its whole, and Gemini counts reasoning only in the total, so the sum is checked against the total.
 */
export function balanced(stated: Usage & { total?: number }): Usage {
  const { cached, total = 0 } = stated;
  const input = stated.input + (cached > stated.input ? cached : 0);
  const unexplained = Math.max(0, total - input - stated.output);
  if (unexplained > 0 && unexplained === cached) {
    return { input: input + cached, output: stated.output, cached, reasoning: stated.reasoning };
  }
  const beside = unexplained || (total === 0 && stated.reasoning > stated.output ? stated.reasoning : 0);
  return { input, output: stated.output + beside, cached, reasoning: stated.reasoning || beside };
}

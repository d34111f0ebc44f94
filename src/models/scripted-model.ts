import { z } from 'zod';
import type { Usage } from '../api/hook.js';
import { parseOrRefuse } from '../api/schema.js';
import { readJsonFile } from '../files/read-json.js';
import { NO_USAGE } from '../format/messages.js';
import { type Model, ModelFailure } from './model.js';
import { toCompletion } from './reply.js';

/** A string is an answer with no calls. */
export type ScriptedReply =
  string | { text?: string; calls?: readonly { tool: string; args?: unknown }[]; usage?: Partial<Usage> };

const tokens = z.int().nonnegative().optional();
const replySchema = z
  .strictObject({
    text: z.string().optional(),
    calls: z.array(z.strictObject({ tool: z.string(), args: z.unknown().optional() })).optional(),
    usage: z.strictObject({ input: tokens, output: tokens, cached: tokens, reasoning: tokens }).optional(),
  })
  .refine(({ text, calls }) => text?.trim() || calls?.length, 'a reply needs text or calls');
const scriptSchema = z
  .array(z.preprocess((reply) => (typeof reply === 'string' ? { text: reply } : reply), replySchema))
  .min(1, 'a script needs at least one reply');

/** A model that gives the nth reply on turn n, whatever it is sent. `script` is a list, or a JSON file of one. */
export function scriptedModel(script: readonly ScriptedReply[] | string): Model {
  const replies =
    typeof script === 'string'
      ? parseOrRefuse(`The script ${script}`, scriptSchema, readJsonFile(script))
      : parseOrRefuse('The script', scriptSchema, script);

  return {
    timeoutMs: 60_000,
    attempts: 1,
    async complete({ turn }) {
      const reply = replies[turn - 1];
      if (!reply) throw new ModelFailure(`The script has no reply for turn ${turn}: it holds ${replies.length}.`);
      const tool_calls = reply.calls?.map(({ tool, args = {} }) => ({ function: { name: tool, arguments: args } }));
      const usage = { ...NO_USAGE, ...reply.usage };
      return toCompletion({ content: reply.text, tool_calls }, usage, { turn, earlier: [] });
    },
  };
}

import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { FINAL_ANSWER } from '../api/define-agent.js';
import { parseOrRefuse } from '../api/schema.js';
import { type Duration, toMs } from '../basics/duration.js';
import { isObject } from '../basics/json.js';
import { checkOptions } from '../basics/options.js';
import { ANSWER_TOOL } from '../core/question.js';
import { readJsonFile } from '../files/read-json.js';
import { NO_USAGE } from '../format/messages.js';
import type { Usage } from '../format/terms.js';
import { type Model, ModelFailure } from './model.js';
import { toCompletion } from './reply.js';

/** A string is an answer with no calls. An item with `asked` is no turn: it answers a rule's `run.askModel`, or gives a summary. */
export type ScriptedReply =
  | string
  | {
      text?: string;
      calls?: readonly { tool: string; args?: unknown }[];
      usage?: Partial<Usage>;
      /** The item answers every question whose prompt holds this text, unless an earlier item does. */
      asked?: string;
      /** The answer of an agent, or to a question, that has an `output`. */
      object?: unknown;
    };

const tokens = z.int().nonnegative().optional();
const replySchema = z
  .strictObject({
    text: z.string().optional(),
    asked: z.string().optional(),
    object: z.unknown().optional(),
    calls: z.array(z.strictObject({ tool: z.string(), args: z.unknown().optional() })).optional(),
    usage: z.strictObject({ input: tokens, output: tokens, cached: tokens, reasoning: tokens }).optional(),
  })
  .refine(
    ({ text, calls, object }) => text?.trim() || calls?.length || object !== undefined,
    'a reply needs text or calls',
  );
const scriptSchema = z
  .array(z.preprocess((reply) => (typeof reply === 'string' ? { text: reply } : reply), replySchema))
  .min(1, 'a script needs at least one reply');

const wordsOf = (text = ''): string[] => text.split(/(?<=\S)(?=\s)/);

export interface ScriptedModelOptions {
  /** The pause between words, when the reply is streamed. Default: none. */
  wordDelay?: Duration | undefined;
}

/** A model that gives the nth reply on turn n, whatever it is sent. `script` is a list, or a JSON file of one. */
export function scriptedModel(script: readonly ScriptedReply[] | string, options: ScriptedModelOptions = {}): Model {
  checkOptions('scriptedModel', options, ['wordDelay']);
  const delayMs = options.wordDelay ? toMs(options.wordDelay) : 0;
  const items =
    typeof script === 'string'
      ? parseOrRefuse(`The script ${script}`, scriptSchema, readJsonFile(script))
      : parseOrRefuse('The script', scriptSchema, script);
  const replies = items.filter(({ asked }) => asked === undefined);

  return {
    scripted: true,
    timeoutMs: 60_000 + delayMs * Math.max(0, ...replies.map(({ text }) => wordsOf(text).length)),
    attempts: 1,
    async complete({ turn, question, onText, signal }) {
      const answers = ({ asked }: (typeof items)[number]) => asked !== undefined && question?.includes(asked);
      const reply = question === undefined ? replies[turn - 1] : items.find(answers);
      if (!reply && question) throw new ModelFailure('The script has no item whose `asked` is in this question.');
      if (!reply) throw new ModelFailure(`The script has no reply for turn ${turn}: it holds ${replies.length}.`);
      for (const [index, word] of (onText ? wordsOf(reply.text) : []).entries()) {
        if (index > 0 && delayMs > 0) await sleep(delayMs, undefined, { signal });
        onText?.(word);
      }
      const calls = (reply.calls ?? []).map(({ tool, args = {} }) => ({ name: tool, arguments: args }));
      const { object } = reply;
      if (object !== undefined)
        calls.push({
          name: question ? ANSWER_TOOL : FINAL_ANSWER,
          arguments: isObject(object) ? object : { answer: object },
        });
      const usage = { ...NO_USAGE, ...reply.usage };
      return toCompletion({ text: reply.text ?? '', calls, usage }, { turn, earlier: [] });
    },
  };
}

// When old turns are summarised, and what takes their place.

import type { Fact, Step } from '../../format/facts.js';
import { cut, storedSize } from '../../format/limits.js';
import type { Completion } from '../../format/messages.js';
import { NO_USAGE } from '../../format/messages.js';
import type { JudgeInput } from '../judge/chain.js';
import * as notices from '../notices.js';
import type { RunRecord } from '../record/record.js';
import { transcriptInUse } from '../record/record.js';
import { closing, workingScope } from '../scopes/scope.js';
import { oldMessages } from './summary-prompt.js';
import { estimateTokens } from './tokens.js';
import { listWrites } from './writes.js';

/** The share of a transcript that the latest turns may keep, and by which it must grow between two tries. */
const SHARE = 1 / 4;

/** The step that would shorten a transcript of `most` tokens or more. Undefined if nothing could go. */
function shortening({ agent, record }: JudgeInput, most = Infinity): Step<'compact'> | undefined {
  const transcript = transcriptInUse(record);
  const { messages, sections } = transcript;
  // The room is a share of the messages as estimated, since the provider's count is only known for all of them.
  let room = estimateTokens(messages) * SHARE * Math.min(1, most / transcript.tokens);
  const fitting = sections.toReversed().filter(({ message }, index, newer) => {
    room -= estimateTokens(messages.slice(message, newer[index - 1]?.message));
    return room >= 0;
  });
  // The last section always stays, because the model has not read it yet.
  const keep = [Math.max(1, fitting.length), 1].find((count) => transcript.cutAt(count));
  return keep ? { step: 'compact', keep, model: agent.compact?.model ?? record.settings.model } : undefined;
}

/** Compacts a transcript that has passed `afterTokens`, and has grown since the last try. */
export function compactPast(input: JudgeInput, afterTokens: number | undefined): Step<'compact'> | undefined {
  if (afterTokens === undefined) return undefined;
  const { tokens, tokensLeft } = transcriptInUse(input.record);
  const limit = tokensLeft === null ? Infinity : Math.max(afterTokens, tokensLeft + afterTokens * SHARE);
  return tokens > limit ? shortening(input, afterTokens) : undefined;
}

/** Compacts a transcript that the model's window cannot hold. */
export function compactToFit(input: JudgeInput): Step<'compact'> | undefined {
  const step = shortening(input, input.agent.compact?.afterTokens);
  return step && { ...step, neededFor: 'window' };
}

type Tried = { type: 'compacted'; keep: number } & Pick<Completion, 'usage' | 'model'>;

const replacing = (record: RunRecord, tried: Tried, notice: string): Fact => ({
  ...tried,
  text: [notice, ...listWrites(record.calls.slice(record.task?.afterCalls))].join('\n'),
});

/** Drops old turns with no summary, for a run that has no model to write one. */
export function leaveOut(input: JudgeInput, afterTokens: number): Fact[] | undefined {
  const { keep } = compactPast(input, afterTokens) ?? {};
  return keep ? [{ type: 'compacted', keep, usage: NO_USAGE, text: notices.TURNS_LEFT_OUT }] : undefined;
}

const unsummarised = (record: RunRecord, step: Step<'compact'>, tried: Tried, error: string): Fact =>
  step.neededFor ? replacing(record, tried, notices.TURNS_LEFT_OUT) : { ...tried, error: cut(error) };

/** The summariser gave no reply. Unless it refused, it may reply later, so a full window then loses nothing. */
export function notCompacted(record: RunRecord, step: Step<'compact'>, reason: string, isRefused: boolean): Fact[] {
  const tried = { type: 'compacted', keep: step.keep, usage: NO_USAGE } as const;
  if (isRefused || step.neededFor !== 'window') return [unsummarised(record, step, tried, reason)];
  const failed = closing(workingScope(record), { ended: 'failed', error: 'ModelError', reason });
  return [{ ...tried, error: cut(reason) }, failed];
}

/** Only a whole summary that is shorter than the turns takes their place. */
export function compacted(record: RunRecord, step: Step<'compact'>, reply: Completion): Fact {
  const tried = { type: 'compacted', keep: step.keep, usage: reply.usage, model: reply.model } as const;
  const summary = reply.message.content?.trim() ?? '';
  const error = reply.unusable?.reason ?? problemOf(summary, reply, storedSize(oldMessages(record, step.keep)));
  return error ? unsummarised(record, step, tried, error) : replacing(record, tried, notices.summary(summary));
}

function problemOf(summary: string, { message }: Completion, oldBytes: number): string | undefined {
  if (message.tool_calls?.length) return 'the model called a tool';
  if (!summary) return 'the summary was empty';
  return storedSize(summary) >= oldBytes ? 'the summary was no shorter than the turns' : undefined;
}

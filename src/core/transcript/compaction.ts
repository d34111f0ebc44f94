// When old turns are summarised, what the summariser reads, and what takes their place.

import { asText } from '../../basics/json.js';
import type { Fact, Step } from '../../format/facts.js';
import { cut, storedSize } from '../../format/limits.js';
import type { Completion, Message } from '../../format/messages.js';
import { NO_USAGE } from '../../format/messages.js';
import type { CallRecord } from '../calls/call.js';
import { statusOf } from '../calls/call.js';
import type { JudgeInput } from '../judge/chain.js';
import * as notices from '../notices.js';
import type { RunRecord } from '../record/record.js';
import { transcriptInUse } from '../record/record.js';
import { argsForModel } from './known-args.js';
import { estimateTokens } from './tokens.js';
import type { Section } from './transcript.js';
import { listWrites } from './writes.js';

/** The share of `afterTokens` that the latest turns may keep, and by which a transcript must grow between two tries. */
const SHARE = 1 / 4;
/** The most that the summariser reads of a message after a "too long" error, which one huge result may have caused. */
const MESSAGE_BYTES = 20_000;

/** The step that would shorten the transcript in use. Undefined if the agent does not compact, or nothing could go. */
function shortening({ agent, record }: JudgeInput): Step<'compact'> | undefined {
  if (!agent.compact) return undefined;
  const transcript = transcriptInUse(record);
  const { messages, sections } = transcript;
  // The room is a share of the messages as estimated, since the provider's count is only known for all of them.
  let room = estimateTokens(messages) * SHARE * Math.min(1, agent.compact.afterTokens / transcript.tokens);
  const fitting = sections.toReversed().filter(({ message }, index, newer) => {
    room -= estimateTokens(messages.slice(message, newer[index - 1]?.message));
    return room >= 0;
  });
  // The last section always stays, because the model has not read it yet.
  const keep = [Math.max(1, fitting.length), 1].find((count) => transcript.cutAt(count));
  return keep ? { step: 'compact', keep, model: agent.compact.model ?? record.settings.model } : undefined;
}

/** Compacts when the provider has refused the transcript, or when it has passed `afterTokens` and grown since the last try. */
export function compactIfDue(input: JudgeInput): Step<'compact'> | undefined {
  const transcript = transcriptInUse(input.record);
  const { overflow, tokensLeft } = transcript;
  const afterTokens = input.agent.compact?.afterTokens;
  if (afterTokens === undefined) return undefined;
  const limit = tokensLeft === null ? Infinity : Math.max(afterTokens, tokensLeft + afterTokens * SHARE);
  return overflow === 'due' || transcript.tokens > limit ? shortening(input) : undefined;
}

/** Whether a "too long" error for the next request could be met by compacting. That is tried once for a request. */
export const mayCompact = ({ agent, record }: JudgeInput): boolean =>
  agent.compact !== undefined &&
  transcriptInUse(record).overflow === 'none' &&
  transcriptInUse(record).cutAt(1) !== undefined;

const oldMessages = (record: RunRecord, keep: number): Message[] =>
  transcriptInUse(record).messages.slice(1, transcriptInUse(record).cutAt(keep)?.first.message);

/**
 * The question to the summariser. The old turns are plain text in it, since some providers refuse calls in a request
 * with no tools. It has each text as the hooks left it, and nothing that they blocked or put into a call.
 */
export function summaryPrompt(record: RunRecord, keep: number): string {
  const sections = new Map(transcriptInUse(record).sections.map((section) => [section.message, section]));
  const lines = oldMessages(record, keep).flatMap((message, index) =>
    linesOf(record, message, sections.get(index + 1)),
  );
  const bytes = transcriptInUse(record).overflow === 'due' ? MESSAGE_BYTES : Infinity;
  return notices.summarise(lines.map(([label, text]) => `${label}: ${JSON.stringify(cut(text, bytes))}`));
}

function linesOf(record: RunRecord, message: Message, section: Section | undefined): [label: string, text: string][] {
  if (message.role === 'tool') return [['result', message.content]];
  if (message.role !== 'assistant') return [[section ? 'user' : 'notice', message.content]];
  const first = section?.calls ?? 0;
  const calls = record.calls.slice(first, first + (message.tool_calls?.length ?? 0));
  const text = section?.kind === 'reply' ? message.content : notices.UNSEEN_REPLY;
  const argsOf = (call: CallRecord) =>
    ['vetoed', 'invalid', 'skipped'].includes(statusOf(call)) ? '' : ` ${asText(argsForModel(call).value)}`;
  return [
    ...(text ? [['assistant', text] satisfies [string, string]] : []),
    ...calls.map((call): [string, string] => ['call', call.tool + argsOf(call)]),
  ];
}

export const notCompacted = ({ keep }: Step<'compact'>, error: string): Fact => ({
  type: 'compacted',
  keep,
  usage: NO_USAGE,
  error: cut(error),
});

/** Only a whole summary that is shorter than the turns takes their place. */
export function compacted(record: RunRecord, { keep }: Step<'compact'>, reply: Completion): Fact {
  const about = { type: 'compacted', keep, usage: reply.usage, model: reply.model } as const;
  const summary = reply.message.content?.trim() ?? '';
  if (reply.unusable) return { ...about, error: reply.unusable.reason };
  if (reply.message.tool_calls?.length) return { ...about, error: 'the model called a tool' };
  if (!summary) return { ...about, error: 'the summary was empty' };
  if (storedSize(summary) >= storedSize(oldMessages(record, keep))) {
    return { ...about, error: 'the summary was no shorter than the turns' };
  }
  return { ...about, text: notices.summary(summary, listWrites(record.calls.slice(record.task?.afterCalls))) };
}

// What the summariser reads.

import { asText } from '../../basics/json.js';
import { byteLength, cut } from '../../format/limits.js';
import type { Message } from '../../format/messages.js';
import type { CallRecord } from '../calls/call.js';
import { statusOf } from '../calls/call.js';
import * as notices from '../notices.js';
import type { RunRecord } from '../record/record.js';
import { transcriptInUse } from '../record/record.js';
import { argsForModel } from './known-args.js';
import type { Section } from './transcript.js';

type Line = [label: string, text: string];

/** A line is not cut shorter than this. If there are too many for that, the oldest go. */
const SHORTEST_LINE_BYTES = 200;

export const oldMessages = (record: RunRecord, keep: number): Message[] =>
  transcriptInUse(record).messages.slice(1, transcriptInUse(record).cutAt(keep)?.first.message);

const promptOf = (lines: Line[]): string =>
  [notices.SUMMARISE, '', ...lines.map(([label, text]) => `${label}: ${JSON.stringify(text)}`)].join('\n');

/**
 * The question to the summariser. The old turns are plain text in it, since some providers refuse calls in a request
 * with no tools. It has each text as the hooks left it, and nothing that they blocked or put into a call.
 */
export function summaryPrompt(record: RunRecord, keep: number): string {
  const sections = new Map(transcriptInUse(record).sections.map((section) => [section.message, section]));
  return promptOf(oldMessages(record, keep).flatMap((message, at) => linesOf(record, message, sections.get(at + 1))));
}

function linesOf(record: RunRecord, message: Message, section: Section | undefined): Line[] {
  if (message.role === 'tool') return [['result', message.content]];
  if (message.role !== 'assistant') return [[section ? 'user' : 'notice', message.content]];
  const first = section?.calls ?? 0;
  const calls = record.calls.slice(first, first + (message.tool_calls?.length ?? 0));
  const text = section?.kind === 'reply' ? message.content : notices.UNSEEN_REPLY;
  const argsOf = (call: CallRecord) =>
    ['vetoed', 'invalid', 'skipped'].includes(statusOf(call)) ? '' : ` ${asText(argsForModel(call).value)}`;
  return [
    ...(text ? [['assistant', text] satisfies Line] : []),
    ...calls.map((call): Line => ['call', call.tool + argsOf(call)]),
  ];
}

/** The same question with about `bytes` of text. The longest lines lose their ends, so that the short ones stay whole. */
export function shortenedTo(prompt: string, bytes: number): string {
  const all = prompt
    .slice(notices.SUMMARISE.length)
    .trim()
    .split('\n')
    .map((line): Line => [line.slice(0, line.indexOf(':')), JSON.parse(line.slice(line.indexOf(':') + 1))]);
  let room = bytes;
  const lines = all.slice(
    1 +
      all.findLastIndex(([label, text]) => {
        room -= label.length + Math.min(SHORTEST_LINE_BYTES, byteLength(text));
        return room < 0;
      }),
  );
  // An earlier summary stands for more than any other line.
  if (lines.length < all.length) lines.unshift(...all.slice(0, Math.min(2, all.length - lines.length)));
  const sizes = lines.map(([, text]) => byteLength(text));
  let most = Math.max(...sizes);
  while (most > SHORTEST_LINE_BYTES && sizes.reduce((sum, size) => sum + Math.min(size, most), 0) > bytes) most *= 0.8;
  return promptOf(lines.map(([label, text]) => [label, cut(text, Math.ceil(most))]));
}

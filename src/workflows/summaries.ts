// The lines that tell a run's story in the Web UI.

import { statusOf } from '../core/calls/call.js';
import { callAt, type RunRecord } from '../core/record/record.js';
import type { ApprovalAnswer, Entry, Fact, Step } from '../format/facts.js';
import { byteLength, head } from '../format/limits.js';
import { describeRemedy } from '../format/remedies.js';

/** The server takes 400 bytes, which must leave room for escapes and a codec. */
const SUMMARY_BYTES = 170;
/** The most of an approver's edit that a summary shows, so that what came of the edit fits too. */
const EDIT_BYTES = 80;
/** The least of a veto's reason that a summary shows, however long the names beside it are. */
const REASON_BYTES = 60;
/** The places at which Markdown would begin a link, an image or HTML. */
const MARKUP = /(?<=\])(?=[(:[])|(?<=<)(?=\S)|(?<=:)(?=\/\/)|(?<=www)(?=\.)|(?<=\S@)/gi;
const WORD_JOINER = '\u2060';

const oneLine = (text: string, bytes: number): string => head(text, bytes + 4).replace(/[\s\p{C}]+/gu, ' ');

function shorten(text: string, bytes: number): string {
  const kept = head(text, bytes);
  return kept === text ? text : `${kept}...`;
}

/** A code span that shows `text` as it is, for a workflow's details, which the Web UI renders as Markdown. */
export const inline = (text: string, bytes: number): string =>
  `\`${shorten(oneLine(text, bytes), bytes).replaceAll('`', "'")}\``;

/**
 * One short line. The Web UI shows a summary as plain text, where a code span would show its backticks. Temporal
 * defines it as Markdown all the same, so an invisible character breaks up whatever would load or link to something.
 */
const line = (text: string): string =>
  shorten(oneLine(text, SUMMARY_BYTES).replace(MARKUP, WORD_JOINER), SUMMARY_BYTES);

export const summary = (label: string, text: string): string => line(`${label} ${head(text, SUMMARY_BYTES)}`);

/** Names the most telling things in an entry: the vetoes and an approver's edit, or else all that it holds. */
export function entrySummary(before: RunRecord, { facts, next }: Entry, after: RunRecord): string {
  const vetoes = after.vetoes.slice(before.vetoes.length);
  const shown = vetoes.length > 0 ? facts.filter((fact) => fact.type === 'answered' && 'args' in fact.answer) : facts;
  const told = shown.flatMap((fact) => describeFact(after, fact) ?? []);
  if (vetoes.length === 0) return line([...told, ...describeStep(after, next)].join('; ') || 'go on');
  // The Web UI clips a summary, so the reasons come first. They are cut to leave room for the rest.
  const withReasons = (bytes: number) => {
    const each = vetoes.map(({ tool, when, by, reason }) => `${shorten(reason, bytes)} (${tool ?? when} by ${by})`);
    return `${vetoes.length > 1 ? `${vetoes.length} vetoes` : 'veto'}: ${[...each, ...told].join('; ')}`;
  };
  const room = Math.floor((SUMMARY_BYTES - byteLength(withReasons(0))) / vetoes.length);
  return line(withReasons(Math.max(REASON_BYTES, room)));
}

function describeAnswer(answer: ApprovalAnswer): string {
  if (answer.outcome === 'expired') return 'no answer in time';
  const edit = 'args' in answer ? `, edited to ${shorten(JSON.stringify(answer.args), EDIT_BYTES)}` : '';
  return `${answer.outcome} by ${answer.by}${edit}`;
}

function describeFact(record: RunRecord, fact: Fact): string | undefined {
  // A message that hooks may mask is not quoted.
  if (fact.type === 'said') return fact.unscreened ? 'user message' : `user: ${head(fact.text, SUMMARY_BYTES)}`;
  if (fact.type === 'called') return `call to ${fact.tool}`;
  if (fact.type === 'wanted') return `look up for ${fact.lookup.by}`;
  if (fact.type === 'continued') return `execution ${record.execution.number} of this run`;
  if (fact.type === 'overflowed') return 'too long for the model';
  if (fact.type === 'rejected') return 'refused by the provider';
  if (fact.type === 'diagnosed') return describeRemedy(fact.remedy);
  if (fact.type === 'retried') return 'the same message again';
  if (fact.type === 'abridged') return 'large arguments of old calls dropped';
  if (fact.type === 'compacted') return 'error' in fact ? `no summary: ${fact.error}` : 'old turns summarised';
  if (!('call' in fact)) return undefined;
  const { tool } = callAt(record, fact.call);
  const status = statusOf(callAt(record, fact.call));
  switch (fact.type) {
    case 'cleared':
      return `allow ${tool}`;
    case 'asked':
      return `ask about ${tool} by ${fact.question.rule}: ${fact.question.reason}`;
    case 'answered':
      return describeAnswer(fact.answer);
    case 'endorsed':
      return `${tool} approved by ${fact.by}, and needs more`;
    case 'promised':
      return `${tool} has begun, and its outcome comes later`;
    case 'overdue':
      return `${tool}: ${fact.error}`;
    case 'delegated':
      return `task for ${tool}`;
    case 'handedBack':
      return `${tool} ended ${fact.ended}`;
    case 'reserved':
      return `hold ${fact.receipt.outcome} for ${tool}`;
    case 'locking':
      return `${tool} waits for its turn`;
    case 'lapsed':
      return `${tool} did not begin: ${fact.reason}`;
    case 'reconciled':
      return `${tool} was found to have happened`;
    case 'resolved':
      return `${tool} did ${fact.happened ? '' : 'not '}happen, as found by ${fact.by}`;
    case 'threw':
      return status === 'unknown' ? `${tool} has an unknown outcome` : undefined;
    case 'refused':
    case 'settled': {
      const notes = fact.hooks.flatMap(({ note }) => note ?? []);
      return `${tool} ${status}${notes.length > 0 ? `: ${notes.join(', ')}` : ''}`;
    }
    default:
      return undefined;
  }
}

function describeStep({ settings }: RunRecord, next: Step): string[] {
  if (next.step === 'idle') return [settings.gate ? 'waiting for a call' : 'answered, waiting for a message'];
  if (next.step === 'rollover') return ['roll over to a new execution'];
  if (next.step !== 'end') return [];
  return [`end ${next.ending.ended}${next.ending.reason ? `: ${next.ending.reason}` : ''}`];
}

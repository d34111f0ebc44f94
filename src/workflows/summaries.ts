// The lines that tell a run's story in the Web UI.

import { foldEntry } from '../core/record/fold.js';
import { callAt, type RunRecord } from '../core/record/record.js';
import type { Entry, Fact, Step } from '../format/facts.js';
import { head } from '../format/limits.js';

/** The server takes 400 bytes, which must leave room for escapes and a codec. */
const SUMMARY_BYTES = 170;
const PLAIN = /^(?:[\p{L}\p{N} ,;:'"?%=$#()/+-]|\.(?![\p{L}/])|(?<=[\p{L}\p{N}])_(?=[\p{L}\p{N}]))*$/u;

/** One short line of Markdown that shows `text` as it is: in a code span, if it could mean anything else. */
export function inline(text: string, bytes = SUMMARY_BYTES): string {
  const line = head(text, bytes + 4).replace(/[\s\p{C}]+/gu, ' ');
  const kept = head(line, bytes);
  const shown = kept === line ? line : `${kept}...`;
  return PLAIN.test(shown) && !shown.includes('//') ? shown : `\`${shown.replaceAll('`', "'")}\``;
}

/** `label` is ours, and `text` anybody's. */
export const summary = (label: string, text: string): string =>
  `${label} ${inline(text, SUMMARY_BYTES - label.length)}`;

/** Names the most telling thing in an entry. */
export function entrySummary(before: RunRecord, entry: Entry): string {
  const record = foldEntry(before, entry);
  const veto = record.vetoes[before.vetoes.length];
  if (veto) return summary('veto', `${veto.tool ?? 'reply'} by ${veto.by}: ${veto.reason}`);
  const told = entry.facts.flatMap((fact) => describeFact(record, fact) ?? []);
  return inline([...told, ...describeStep(entry.next)].join('; ') || 'go on');
}

function describeFact(record: RunRecord, fact: Fact): string | undefined {
  if (fact.type === 'said') return `user: ${head(fact.text, SUMMARY_BYTES)}`;
  if (!('call' in fact)) return undefined;
  const { tool, status } = callAt(record, fact.call);
  switch (fact.type) {
    case 'cleared':
      return `allow ${tool}`;
    case 'asked':
      return `ask about ${tool} by ${fact.question.rule}: ${fact.question.reason}`;
    case 'answered':
      return 'by' in fact.answer ? `${fact.answer.outcome} by ${fact.answer.by}` : 'no answer in time';
    case 'reserved':
      return `hold ${fact.receipt.outcome} for ${tool}`;
    case 'refused':
    case 'settled': {
      const notes = fact.hooks.flatMap(({ note }) => note ?? []);
      return `${tool} ${status}${notes.length > 0 ? `: ${notes.join(', ')}` : ''}`;
    }
    default:
      return undefined;
  }
}

function describeStep(next: Step): string[] {
  if (next.step === 'idle') return ['answered, waiting for a message'];
  if (next.step !== 'end') return [];
  return [`end ${next.ending.ended}${next.ending.reason ? `: ${next.ending.reason}` : ''}`];
}

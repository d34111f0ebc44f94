import type { AuditRow } from '../trace/audit-rows.js';
import { plain } from '../trace/terminal.js';

const COLUMNS = [
  ...(['time', 'kind', 'run', 'agent', 'tool', 'args'] as const),
  ...(['status', 'rule', 'reason', 'approver', 'idempotencyKey'] as const),
  ...(['user', 'tenant', 'proposed', 'answers'] as const),
];

export const CSV_HEADER = `${COLUMNS.join(',')}\r\n`;

/** What a spreadsheet would run as a formula, or turn into a number, a date or a truth value, even inside quotes. */
const NOT_TEXT = /^\s*(?:[=+\-@＝＋－＠]|(?:[\d\s.,:/%$()e+-]*\d[\d\s.,:/%$()e+-]*|true|false)$)/i;
/** A longer cell is no number, and the search for one takes time in proportion to the square of the length. */
const NUMBER_LENGTH = 200;

function cell(text: string | null): string {
  if (text === null) return '';
  const start = text.trimStart().slice(0, NUMBER_LENGTH);
  return `"${NOT_TEXT.test(start) ? "'" : ''}${plain(text).replaceAll('"', '""')}"`;
}

const asJson = (value: unknown) => (value === null ? null : JSON.stringify(value));

export function csvLine(row: AuditRow): string {
  const texts = { ...row, args: asJson(row.args), proposed: asJson(row.proposed), answers: asJson(row.answers) };
  return `${COLUMNS.map((column) => cell(texts[column])).join(',')}\r\n`;
}

import { once } from 'node:events';
import { UsageError } from '../../basics/errors.js';
import type { AuditFilter } from '../../client/audit.js';
import type { AuditRow } from '../../trace/audit-rows.js';
import { plain } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { withClient } from '../server.js';

const COLUMNS = [
  ...(['time', 'kind', 'run', 'agent', 'tool', 'args'] as const),
  ...(['status', 'rule', 'reason', 'approver', 'idempotencyKey'] as const),
];

/** What a spreadsheet would run as a formula, or turn into a number, a date or a truth value, even inside quotes. */
const NOT_TEXT = /^\s*(?:[=+\-@＝＋－＠]|(?:[\d\s.,:/%$()e+-]*\d[\d\s.,:/%$()e+-]*|true|false)$)/i;
/** A longer cell is no number, and the search for one takes time in proportion to the square of the length. */
const NUMBER_LENGTH = 200;

function cell(text: string | null): string {
  if (text === null) return '';
  const start = text.trimStart().slice(0, NUMBER_LENGTH);
  return `"${NOT_TEXT.test(start) ? "'" : ''}${plain(text).replaceAll('"', '""')}"`;
}

function csvLine(row: AuditRow): string {
  const texts = { ...row, args: row.args === null ? null : JSON.stringify(row.args) };
  return `${COLUMNS.map((column) => cell(texts[column])).join(',')}\r\n`;
}

async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

export default function audit(flags: ServerFlags & JsonFlag & AuditFilter & { csv?: boolean }) {
  const { csv, json } = flags;
  if (!csv === !json) throw new UsageError('Give either --csv or --json.');
  return withClient(flags, async (client) => {
    // The start is held back until the filter has been accepted, so that an error leaves nothing on stdout.
    let start = csv ? `${COLUMNS.join(',')}\r\n` : '[';
    for await (const row of client.audit(flags)) {
      await write(csv ? start + csvLine(row) : `${start || ','}\n${plain(JSON.stringify(row))}`);
      start = '';
    }
    await write(csv ? start : `${start}\n]\n`);
  });
}

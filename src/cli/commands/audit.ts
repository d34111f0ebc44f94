import { once } from 'node:events';
import { UsageError } from '../../basics/errors.js';
import type { AuditFilter } from '../../client/audit.js';
import type { AuditRow } from '../../trace/audit-rows.js';
import { oneLine, plain } from '../../trace/terminal.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { colors, EXIT, tell } from '../output.js';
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
  const { csv, json, since, until, agent } = flags;
  if (!csv === !json) throw new UsageError('Give either --csv or --json.');
  return withClient(flags, async (client) => {
    // The start is held back until the filter has been accepted, so that an error leaves nothing on stdout.
    let start = csv ? `${COLUMNS.join(',')}\r\n` : '[';
    let status: number = EXIT.finished;
    for await (const row of client.audit({ since, until, agent })) {
      await write(csv ? start + csvLine(row) : `${start || ','}\n${plain(JSON.stringify(row))}`);
      start = '';
      if (row.kind !== 'gap') continue;
      tell(colors.yellow(`This audit may be incomplete. ${oneLine(row.reason ?? '', Infinity)}`));
      status = EXIT.otherEnding;
    }
    await write(csv ? start : `${start}\n]\n`);
    return status;
  });
}

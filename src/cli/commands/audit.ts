import { once } from 'node:events';
import { UsageError } from '../../basics/errors.js';
import type { AuditFilter } from '../../client/audit.js';
import { oneLine, plain } from '../../trace/terminal.js';
import { CSV_HEADER, csvLine } from '../audit-csv.js';
import type { JsonFlag } from '../options.js';
import { colors, EXIT, tell } from '../output.js';
import { type RecordFlags, withRecord } from '../record.js';

async function write(text: string): Promise<void> {
  if (!process.stdout.write(text)) await once(process.stdout, 'drain');
}

export default function audit(flags: RecordFlags & JsonFlag & AuditFilter & { csv?: boolean }) {
  const { csv, json, since, until, agent } = flags;
  if (!csv === !json) throw new UsageError('Give either --csv or --json.');
  return withRecord(flags, async (client) => {
    // The start is held back until the filter has been accepted, so that an error leaves nothing on stdout.
    let start = csv ? CSV_HEADER : '[';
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

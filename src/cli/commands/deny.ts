import { parseRequestId } from '../../core/calls/approval.js';
import { oneLine } from '../../trace/terminal.js';
import type { AnswerFlags, ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';
import { answered } from '../watch.js';

export default (request: string, flags: ServerFlags & AnswerFlags & { reason?: string }) =>
  withClient(flags, async (client) => {
    const { run, id } = parseRequestId(request);
    await answered(client, run, () => client.deny(id, { by: flags.by, roles: flags.role, reason: flags.reason }));
    tell(`Denied ${oneLine(id)}.`);
  });

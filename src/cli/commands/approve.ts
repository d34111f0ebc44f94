import type { Approval } from '../../core/calls/approval.js';
import { parseRequestId } from '../../core/calls/approval.js';
import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';
import { answered } from '../watch.js';

export default (request: string, flags: ServerFlags & Approval) =>
  withClient(flags, async (client) => {
    const { run, id } = parseRequestId(request);
    await answered(client, run, () => client.approve(id, { by: flags.by, args: flags.args }));
    tell(`Approved ${oneLine(id)}. The hooks judge the call once more before it runs.`);
  });

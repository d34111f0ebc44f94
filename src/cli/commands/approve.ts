import { parseRequestId } from '../../core/calls/approval.js';
import { oneLine } from '../../trace/terminal.js';
import type { AnswerFlags, ServerFlags } from '../options.js';
import { tell } from '../output.js';
import { withClient } from '../server.js';
import { answered } from '../watch.js';

export default (request: string, flags: ServerFlags & AnswerFlags & { args?: unknown; seen?: number }) =>
  withClient(flags, async (client) => {
    const { run, id } = parseRequestId(request);
    const { by, role: roles, args, seen } = flags;
    await answered(client, run, () => client.approve(id, { by, roles, args, seen }));
    // The approval stands even if history cannot be read now.
    const after = await client.request(id).catch(() => undefined);
    const { count = 1, approvedBy = [] } = after?.request ?? {};
    const rest =
      after?.state === 'waiting' && count > 1
        ? `It has ${approvedBy.length} of the ${count} approvals that it needs.`
        : after?.call.next
          ? `The call now waits in request ${oneLine(after.call.next)}.`
          : 'The hooks judge the call once more before it runs.';
    tell(`Approved ${oneLine(id)}. ${rest}`);
  });

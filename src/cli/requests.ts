// A request for approval, in words for the terminal.

import { describeAuthority } from '../core/calls/authority.js';
import type { ApprovalRequest } from '../format/terms.js';
import { oneLine } from '../trace/terminal.js';
import { shellWord } from './output.js';

export const describeRequest = ({ tool, args, reason }: ApprovalRequest): string =>
  `${tool} ${oneLine(JSON.stringify(args), Infinity)}: ${oneLine(reason, Infinity)}`;

export function whoMayApprove(request: ApprovalRequest): string {
  const { from, user } = request;
  if (from === 'user') return `only ${user}`;
  return `${describeAuthority(request) ?? 'anybody'}${user === undefined ? '' : `, not ${user}`}`;
}

export function commandToApprove({ id, from, user }: ApprovalRequest): string {
  const by = from === 'user' ? shellWord(user ?? '') : '<name>';
  const role = from === 'user' ? undefined : from?.[0];
  return `loop-veto approve ${shellWord(id)} --by ${by}${role ? ` --role ${shellWord(role)}` : ''}`;
}

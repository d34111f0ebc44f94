// A request that only the run's user can answer, as a form that an MCP client shows them.
import type { ClientCapabilities, InputRequiredResult, ServerContext } from '@modelcontextprotocol/server';
import type { ApprovalRequest } from '../../format/terms.js';
import { oneLine } from '../../trace/terminal.js';
import type { ServerSdk } from './sdk.js';

/** A client that names no mode of elicitation shows forms. */
export const showsForms = ({ elicitation }: ClientCapabilities = {}): boolean =>
  elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);

/** The form has a field, because some clients accept an empty one without showing it. */
export function askUser(
  sdk: ServerSdk,
  { id, tool, args, reason }: ApprovalRequest,
  callId: string,
): InputRequiredResult {
  const call = `${tool} ${oneLine(JSON.stringify(args), Infinity)}`;
  const form = sdk.inputRequired.elicit({
    message: `Allow ${call}? You are asked because: ${oneLine(reason, Infinity)}`,
    requestedSchema: {
      type: 'object',
      properties: { allow: { type: 'boolean', title: 'Allow this call' } },
      required: ['allow'],
    },
  });
  return sdk.inputRequired({ inputRequests: { [id]: form }, requestState: callId });
}

/** An answer counts only for the request whose form the user saw. */
export function answerTo(
  sdk: ServerSdk,
  { id }: ApprovalRequest,
  { mcpReq }: ServerContext,
): 'approve' | 'deny' | 'dismissed' | 'unasked' {
  const response = sdk.inputResponse(mcpReq.inputResponses, id);
  if (response.kind !== 'elicit') return 'unasked';
  const allow = response.action === 'accept' ? response.content?.allow : undefined;
  if (allow === true) return 'approve';
  return allow === false || response.action === 'decline' ? 'deny' : 'dismissed';
}

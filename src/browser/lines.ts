// A message in plain English, for a page that has no wording of its own.
import { UsageError } from '../basics/errors.js';
import { isObject, type Json } from '../basics/json.js';
import type { CallPart, ChatMetadata, ChatRefusal, ChatRequest, ChatVeto } from '../http/chat/messages.js';
import { isCall, isMarked, isOutOfTokens, isPart, metadataOf, type PageMessage } from './page-messages.js';

/** A call whose result a hook withheld is `refused`, like one that did not run. */
type CallState = 'running' | 'waiting' | 'done' | 'refused' | 'failed';

/** A request that the user can withdraw, and confirm if `from` is `user`. `id` is for `addToolApprovalResponse`. */
export type LineRequest = ChatRequest & { id: string };

export type Line =
  /** What the user or the model wrote. */
  | { kind: 'text'; text: string }
  /** A call, with how it stands or why it did not run. */
  | { kind: 'call'; text: string; state: CallState; request?: LineRequest }
  /** Why a message was not sent, or has no whole reply. */
  | { kind: 'note'; text: string };

/**
 * Says what a call does, as in "Refund $49 of order A-1001". With undefined, the tool's name is shown.
 * A user confirms a call by these words, so they must leave out no argument that matters.
 */
export type CallWords = (tool: string, input: Json) => string | undefined;

const REFUSALS: Record<ChatRefusal['cause'], string> = {
  denied: 'a person declined it',
  withdrawn: 'you cancelled it',
  expired: 'nobody approved it in time',
  already_waiting: 'already waiting for approval',
  already_begun: 'already under way',
  another_waiting: 'earlier requests must be answered first',
  may_have_happened: 'it may have been done already',
  never_began: 'it could not be begun in time',
};

const CUT_OFF = 'The chat was closed before this reply was finished.';

const ENDINGS: Record<ChatMetadata['ended'], string | undefined> = {
  no_tool_calls: undefined,
  waiting: undefined,
  // The veto has a line of its own.
  vetoed: undefined,
  interrupted: 'This reply was stopped.',
  failed: 'Something went wrong, and this reply could not be finished.',
  model_refused: 'The assistant could not answer that. Try other words.',
  truncated: 'The reply grew too long. Ask for less at a time.',
  turns_exhausted: 'The assistant took too many steps, and gave up.',
  history_full: CUT_OFF,
  cancelled: CUT_OFF,
  terminated: CUT_OFF,
  timed_out: CUT_OFF,
};

const because = ({ reason }: { reason?: string }) => (reason ? ` (${reason})` : '');
const ruleOf = (veto: ChatVeto) => `the rule ${veto.rule}${because(veto)}`;

function waitOf({ from, count, approvals }: ChatRequest): string {
  if (from === 'user') return 'waiting for you to confirm';
  const who = from ? ` from ${from.join(' or ')}` : '';
  return count > 1 ? `waiting for ${count} approvals${who} (${approvals} so far)` : `waiting for approval${who}`;
}

/** Nobody can confirm a tool's name alone, so a call that the user is asked about has its arguments too. */
function plainWords(tool: string, call: CallPart): string {
  const name = tool.replaceAll('_', ' ');
  const isAsked = 'callProviderMetadata' in call && call.callProviderMetadata.loopVeto.from === 'user';
  if (!isAsked || !call.state.startsWith('approval-') || !isObject(call.input)) return name;
  const fields = Object.entries(call.input).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  return fields.length > 0 ? `${name} (${fields.join(', ')})` : name;
}

function standingOf(call: CallPart, { parts }: PageMessage): [CallState, string] {
  const isAbout = ({ data }: { data: { toolCallId: string | null } }) => data.toolCallId === call.toolCallId;
  const refusal = parts.filter((part) => isPart(part, 'data-refusal')).find(isAbout)?.data;
  const veto = parts.filter((part) => isPart(part, 'data-veto')).find(isAbout)?.data;
  switch (call.state) {
    case 'input-available':
      return ['running', 'under way'];
    case 'approval-requested':
      return ['waiting', waitOf(call.callProviderMetadata.loopVeto)];
    case 'approval-responded':
      return ['waiting', call.approval.approved ? 'sending your confirmation' : 'cancelling'];
    case 'output-available':
      return veto ? ['refused', `the result was withheld by ${ruleOf(veto)}`] : ['done', 'done'];
    case 'output-error':
      return ['failed', call.errorText];
    case 'output-denied':
      if (!refusal) return ['refused', veto ? `vetoed by ${ruleOf(veto)}` : 'not done'];
      return [refusal.cause.startsWith('already_') ? 'waiting' : 'refused', REFUSALS[refusal.cause] + because(refusal)];
  }
}

function endingOf(message: PageMessage): string | undefined {
  const { ended, retryAt, unsent } = metadataOf(message);
  if (unsent !== undefined) return `Not sent. ${unsent}`;
  if (!isOutOfTokens(message)) return ended && ENDINGS[ended];
  // Rounded up, or a user who is on time to the minute would be too early.
  const minute = retryAt && new Date(Math.ceil(Date.parse(retryAt) / 60_000) * 60_000);
  const when = minute ? `after ${minute.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' })}` : 'later';
  return `The assistant has reached a usage limit. Try again ${when}.`;
}

/**
 * What to show of a message, in order. It leaves out withdrawn text, files and a page's own data.
 *
 * @example linesOf(message).map(({ kind, text }) => <p className={kind}>{text}</p>)
 */
export function linesOf(message: PageMessage, callWords?: CallWords): Line[] {
  if (!message?.parts) throw new UsageError('linesOf takes one message of `useChat`.');
  const lines = message.parts.flatMap((part): Line | Line[] => {
    if (isPart(part, 'text')) return isMarked(part, 'withdrawn') ? [] : { kind: 'text', text: part.text };
    if (isPart(part, 'data-veto') && part.data.toolCallId === null && !part.data.tokens) {
      const what = part.data.when === 'prompt' ? 'Your message' : 'A reply';
      return { kind: 'note', text: `${what} was vetoed by ${ruleOf(part.data)}.` };
    }
    const call = isPart(part, 'data-outcome') ? part.data : part;
    if (!isCall(call)) return [];
    const tool = call.type.slice('tool-'.length);
    const words = callWords?.(tool, call.input) ?? plainWords(tool, call);
    const [state, standing] = standingOf(call, message);
    const request = call.state === 'approval-requested' && {
      ...call.callProviderMetadata.loopVeto,
      id: call.approval.id,
    };
    return { kind: 'call', text: `${words}: ${standing}`, state, ...(request && { request }) };
  });
  const ending = endingOf(message);
  return ending ? [...lines, { kind: 'note', text: ending }] : lines;
}

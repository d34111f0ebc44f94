// How facts become the transcript. What has been sent of it changes only together with its `revision`.

import type { Json } from '../../basics/json.js';
import type { FactOf, Replied } from '../../format/facts.js';
import type { Message } from '../../format/messages.js';
import * as notices from '../notices.js';
import { UNJUDGED } from './fold-call.js';
import { argsForModel } from './known-args.js';
import { type CallRecord, callAt, type Inbound, latestCalls, type RunRecord, type Section, toldOf } from './record.js';
import { tokensOf } from './tokens.js';

export function say(record: RunRecord, ...messages: Message[]): RunRecord {
  return { ...record, messages: [...record.messages, ...messages] };
}

/** A revision that no transcript of the run has had. */
export const revised = ({ revisions }: RunRecord) => ({ revision: revisions + 1, revisions: revisions + 1 });

/** Begins a section of the transcript with its first message. */
export function withSection(record: RunRecord, kind: Section['kind'], first: Message): RunRecord {
  const section = {
    message: record.messages.length,
    calls: record.calls.length,
    said: record.conversation.length,
    kind,
  };
  return { ...say(record, first), sections: [...record.sections, section], overflow: 'none' };
}

/** Adds a message that its hooks have passed, or that needs none. */
export function hear(record: RunRecord, { role, text, attachments }: Inbound): RunRecord {
  const conversation = [...record.conversation, { role, text }];
  const message = { role, content: text, ...(attachments && { attachments }) };
  return { ...withSection(record, role === 'user' ? 'prompt' : 'reply', message), conversation };
}

/** Lets in the recalled replies that stand before the next message of the user's. */
export function admit(record: RunRecord): RunRecord {
  const next = record.unscreened.findIndex(({ role }) => role === 'user');
  const replies = next < 0 ? record.unscreened : record.unscreened.slice(0, next);
  return { ...replies.reduce(hear, record), unscreened: record.unscreened.slice(replies.length) };
}

/** A provider that failed on a message's attachments, as on a dead URL, would fail on every later exchange too. */
export function withoutLastAttachments(record: RunRecord): RunRecord {
  const last = record.messages.at(-1);
  if (last?.role !== 'user' || !last.attachments) return record;
  const messages = record.messages.with(-1, { role: 'user', content: last.content + notices.ATTACHMENTS_LOST });
  return { ...record, messages, ...revised(record) };
}

/** Tool messages join the transcript together, in the order of their calls, when the last call has one. */
export function withCall(record: RunRecord, call: CallRecord): RunRecord {
  const next = { ...record, calls: record.calls.with(call.position, call) };
  const calls = latestCalls(next);
  const wasOpen = callAt(record, call.position).toolMessage === undefined;
  if (!wasOpen || calls.some(({ toolMessage }) => toolMessage === undefined)) return next;
  return say(next, ...calls.map(messageOf));
}

export function messageOf(call: CallRecord): Message {
  const told = toldOf(call) ?? '';
  // A notice from before format 3 has no `known`, and must be rebuilt as it was sent.
  const args = () => (call.known === undefined ? call.args : argsForModel(call));
  if (call.late) return { role: 'user', content: notices.decided(call.tool, args(), told) };
  return { role: 'tool', tool_call_id: call.id, content: told };
}

export function withReply(record: RunRecord, { malformed, unusable, usage, native, ...reply }: Replied): RunRecord {
  const message = native ? { ...reply.message, native } : reply.message;
  const turn = record.turn + 1;
  const first = record.calls.length;
  const calls = (message.tool_calls ?? []).map(({ id, function: written }, index): CallRecord => {
    const broken = malformed?.[index];
    const args: Json = broken?.args ?? JSON.parse(written.arguments);
    const tool = broken?.tool ?? written.name;
    return {
      position: first + index,
      turn,
      id,
      publicId: record.revisions === 0 ? id : `${id}-${turn}`,
      tool,
      kind: kindOf(record, tool),
      proposed: args,
      args,
      malformed: broken?.problem,
      ...UNJUDGED,
    };
  });
  const counted = { tokens: usage.input || tokensOf(record), messages: record.messages.length };
  return {
    ...withSection(record, 'unread', message),
    counted,
    tokensLeft: record.tokensLeft ?? counted.tokens,
    turn,
    inHand: [first, first + calls.length],
    calls: [...record.calls, ...calls],
    unreviewed: { message, usage, ...(unusable && { unusable }) },
  };
}

/** A sub-agent is offered neither the typed answer nor other sub-agents. */
function kindOf({ settings, delegation }: RunRecord, tool: string): CallRecord['kind'] {
  if (delegation) return 'tool';
  return tool === settings.answerTool ? 'answer' : settings.subagents?.includes(tool) ? 'delegation' : 'tool';
}

export function withReview(record: RunRecord, fact: FactOf<'reviewed'>): RunRecord {
  if (!record.unreviewed) return record;
  const { message } = record.unreviewed;
  const content = fact.text ?? message.content;
  const section = record.sections.at(-1);
  const reviewed: RunRecord = {
    ...record,
    unreviewed: null,
    calls: Object.entries(fact.masked ?? {}).reduce(
      (calls, [position, masked]) => calls.with(+position, { ...callAt(record, +position), masked }),
      record.calls,
    ),
    // The reply has not been sent back yet, so what the provider sees is still append-only.
    messages: record.messages.with(-1, { ...message, content }),
    sections: fact.accepted && section ? record.sections.with(-1, { ...section, kind: 'reply' }) : record.sections,
  };
  if (fact.objection) return say(reviewed, { role: 'user', content: fact.objection });
  const answer = fact.accepted && !message.tool_calls ? content : null;
  if (record.delegation) return { ...reviewed, delegation: { ...record.delegation, answer } };
  const spoken = fact.accepted && content ? [{ role: 'assistant', text: content } as const] : [];
  return { ...reviewed, conversation: [...record.conversation, ...spoken], output: answer };
}

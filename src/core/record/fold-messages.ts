// What messages, replies and summaries change in the record.

import type { Json } from '../../basics/json.js';
import type { FactOf, Replied } from '../../format/facts.js';
import { newCall } from '../calls/advance.js';
import type { CallRecord } from '../calls/call.js';
import { isSettled } from '../calls/call.js';
import { openCalls } from '../calls/later.js';
import type { Scope } from '../scopes/scope.js';
import { answerOf, endScope } from '../scopes/scope.js';
import type { SectionStart } from '../transcript/transcript.js';
import type { Inbound, RunRecord } from './record.js';
import { callAt, revised, transcriptInUse, withCall, withTranscript } from './record.js';

export const sectionStart = ({ calls, conversation }: RunRecord): SectionStart => ({
  calls: calls.length,
  said: conversation.length,
});

/** Adds a message that its hooks have passed, or that needs none. */
export function hear(record: RunRecord, { role, text, attachments }: Inbound): RunRecord {
  const transcript = record.transcript.hear({ role, text }, sectionStart(record), attachments);
  return revised(record, { transcript, conversation: [...record.conversation, { role, text }] });
}

/** Lets in the recalled replies that stand before the next message of the user's. */
export function admit(record: RunRecord): RunRecord {
  const next = record.unscreened.findIndex(({ role }) => role === 'user');
  const replies = next < 0 ? record.unscreened : record.unscreened.slice(0, next);
  return revised(replies.reduce(hear, record), { unscreened: record.unscreened.slice(replies.length) });
}

export function withReply(record: RunRecord, reply: Replied): RunRecord {
  const { malformed, unusable, usage, native } = reply;
  const message = native ? { ...reply.message, native } : reply.message;
  const turn = record.turn + 1;
  const calls = (message.tool_calls ?? []).map(({ id, function: written }, index) => {
    const broken = malformed?.[index];
    const args: Json = broken?.args ?? JSON.parse(written.arguments);
    const tool = broken?.tool ?? written.name;
    const publicId = record.revisions === 0 || record.settings.gate ? id : `${id}-${turn}`;
    return newCall(
      { position: record.calls.length + index, turn, id, publicId, tool, kind: kindOf(record, tool), args },
      broken?.problem,
    );
  });
  return revised(
    withTranscript(record, (transcript) => transcript.reply(message, sectionStart(record), usage.input)),
    {
      turn,
      // A back-test plays every recorded turn, also one that follows what would now have been the answer.
      exchange: answerOf(record.exchange) ? { ...record.exchange, outcome: null } : record.exchange,
      calls: [...record.calls, ...calls],
      inHand: [...record.inHand, ...calls.map(({ position }) => position)],
      unreviewed: { message, usage, ...(unusable && { unusable }) },
    },
  );
}

/** A sub-agent is offered neither the typed answer nor other sub-agents. */
function kindOf({ settings, task }: RunRecord, tool: string): CallRecord['kind'] {
  if (task) return 'tool';
  return tool === settings.answerTool ? 'answer' : settings.subagents?.includes(tool) ? 'delegation' : 'tool';
}

export function withReview(past: RunRecord, fact: FactOf<'reviewed'>): RunRecord {
  const { accepted, objection, masked = {} } = fact;
  const { content = null, tool_calls } = past.unreviewed?.message ?? {};
  const text = accepted ? (fact.text ?? content) : null;
  const reviewed = withTranscript(past, (each) =>
    objection ? each.review(fact).notify(objection) : each.review(fact),
  );
  const record = Object.entries(masked).reduce<RunRecord>(
    (last, [position, masked]) => withCall(last, { ...callAt(last, Number(position)), masked }),
    revised(reviewed, { unreviewed: null }),
  );
  const answering = <Ended extends Scope>(scope: Ended) =>
    text === null || tool_calls ? scope : endScope(scope, { ended: 'answered', text });
  if (record.task) return revised(record, { task: answering(record.task) });
  const spoken = text ? [{ role: 'assistant', text } as const] : [];
  return revised(record, { conversation: [...record.conversation, ...spoken], exchange: answering(record.exchange) });
}

export const withoutResults = ({ calls }: RunRecord, isOld: (call: CallRecord) => boolean): CallRecord[] =>
  calls.map((call) =>
    isSettled(call) && call.result !== null && isOld(call) ? { ...call, result: null, summarised: true } : call,
  );

/** Puts a summary in the place of the old turns. Their calls stay, without their results, so that every sum holds. */
export function withSummary(past: RunRecord, fact: FactOf<'compacted'>): RunRecord {
  const summary = 'text' in fact ? { keep: fact.keep, text: fact.text, revision: past.revisions + 1 } : undefined;
  const cut = summary && transcriptInUse(past).cutAt(fact.keep);
  const record = withTranscript(past, (transcript) => transcript.compacted(summary));
  if (!cut) return record;
  const { first, prompt } = cut;
  const { task } = record;
  const isStillTold = (call: CallRecord) =>
    call.phase === 'over' && call.notice && record.transcript.messages.some(({ content }) => content === call.notice);
  // A call that waits is judged again when it is answered, and the hooks then need what they first judged it on.
  const latest = openCalls(record, 'waiting').at(-1);
  const heard = Math.max(0, ...openCalls(record, 'waiting').map(({ question }) => question.heard ?? 0));
  const isOld = (call: CallRecord) =>
    call.position >= Math.max(task?.afterCalls ?? 0, latest?.position ?? 0) &&
    call.position < first.calls &&
    !isStillTold(call);
  const isOldText = (position: number) =>
    !task && position >= heard && position < first.said && position !== prompt?.said;
  return revised(record, {
    calls: withoutResults(record, isOld),
    conversation: record.conversation.map((said, position) =>
      !said.summarised && isOldText(position) ? { role: said.role, text: '', summarised: true } : said,
    ),
  });
}

// The facts that change which messages a model reads: a summary, and the start and end of a sub-agent's task.
import type { FactOf } from '../../format/facts.js';
import type { Message } from '../../format/messages.js';
import { messageOf, revised, say, withCall, withSection } from './fold-messages.js';
import { type CallRecord, callAt, NO_TRANSCRIPT, type RunRecord, type Section, type Transcript } from './record.js';

/** Where a transcript is cut to keep its last `keep` sections. Undefined if no section stands before them. */
export function cutOf({ sections }: Transcript, keep: number) {
  const old = sections.slice(0, -keep);
  const kept = sections.slice(old.length);
  // What the model is working on stays word for word, however long ago it was asked.
  const latest = sections.findLast(({ kind }) => kind === 'prompt');
  const prompt = old.find((section) => section === latest);
  const [first] = kept;
  return first && old.some((section) => section !== prompt) ? { old, kept, first, prompt } : undefined;
}

const withoutResults = ({ calls }: RunRecord, isOld: (call: CallRecord) => boolean): CallRecord[] =>
  calls.map((call) => (call.result !== null && isOld(call) ? { ...call, result: null, summarised: true } : call));

/** Puts a summary in the place of the old turns. Their calls stay, without their results, so that every sum holds. */
export function withSummary(past: RunRecord, fact: FactOf<'compacted'>): RunRecord {
  const record: RunRecord = {
    ...past,
    tokensLeft: null,
    overflow: past.overflow === 'due' ? 'handled' : past.overflow,
  };
  const cut = cutOf(record, fact.keep);
  if (!cut || !('text' in fact)) return record;
  const { first, prompt } = cut;
  const { delegation } = record;

  const head: Message[] = [
    ...record.messages.filter((_, position) => position === 0 || position === prompt?.message),
    { role: 'user', content: fact.text },
  ];
  const tail = record.messages.slice(first.message);
  const moved = (section: Section): Section => ({ ...section, message: section.message - first.message + head.length });

  const isStillTold = (call: CallRecord) =>
    call.late && tail.some(({ content }) => content === messageOf(call).content);
  const isOld = (call: CallRecord) =>
    call.position >= (delegation?.firstCall ?? 0) && call.position < first.calls && !isStillTold(call);
  const isOldText = (position: number) => !delegation && position < first.said && position !== prompt?.said;
  return {
    ...record,
    messages: [...head, ...tail],
    ...revised(record),
    sections: [...(prompt ? [{ ...prompt, message: 1 }] : []), ...cut.kept.map(moved)],
    counted: NO_TRANSCRIPT.counted,
    calls: withoutResults(record, isOld),
    conversation: record.conversation.map((said, position) =>
      !said.summarised && isOldText(position) ? { role: said.role, text: '', summarised: true } : said,
    ),
  };
}

/** Sets the main agent's transcript aside, and begins a sub-agent's. */
export function withDelegation(record: RunRecord, fact: FactOf<'delegated'>): RunRecord {
  const { type, call, instructions, task, ...briefing } = fact;
  const { messages, revision, sections, counted, tokensLeft, overflow, inHand, calls, turn } = record;
  const main = { messages, revision, sections, counted, tokensLeft, overflow, inHand };
  const begun: RunRecord = {
    ...record,
    ...NO_TRANSCRIPT,
    ...revised(record),
    calls: calls.with(call, { ...callAt(record, call), status: 'running' }),
    delegation: { ...briefing, call, firstCall: calls.length, afterTurn: turn, main, answer: null, halt: null },
  };
  return withSection(say(begun, { role: 'system', content: instructions }), 'prompt', { role: 'user', content: task });
}

/** Takes up the main agent's transcript again, with the sub-agent's ending as the result of its call. */
export function withoutDelegation(record: RunRecord, fact: FactOf<'handedBack'>): RunRecord {
  const { call, ended, answer } = fact;
  const summarised = new Set(fact.summarised);
  const calls = withoutResults(record, ({ position }) => summarised.has(position));
  const status = ended === 'no_tool_calls' ? 'done' : 'failed';
  const resumed = { ...record, ...record.delegation?.main, calls, delegation: null };
  return withCall(resumed, { ...callAt(record, call), status, result: answer, toolMessage: answer });
}

import { asText, deepFreeze, type Json } from '../../basics/json.js';
import type { Entry, Fact, HookRecord, Replied, Step } from '../../format/facts.js';
import type { Message } from '../../format/messages.js';
import { type CallRecord, callAt, latestCalls, type RunRecord, toldOf } from './record.js';

/** The record after one more fact. Runs no agent code, so the past reads the same under every deploy. */
export function fold(record: RunRecord, fact: Fact): RunRecord {
  switch (fact.type) {
    case 'started':
      return { ...say(record, { role: 'system', content: fact.settings.instructions }), settings: fact.settings };
    case 'said': {
      const exchange = { number: record.exchange.number + 1, afterTurn: record.turn };
      return { ...say(record, { role: 'user', content: fact.text }), exchange, output: null };
    }
    case 'replied':
      return withReply(record, fact);
    case 'reviewed':
      return withReview(withVetoes(record, null, fact.hooks), fact);
    case 'closing':
      // The first reason to end stands, unless the run then breaks.
      return record.ending && fact.ending.ended !== 'failed' ? record : { ...record, ending: fact.ending };
    default: {
      const call = callAt(record, fact.call);
      const questions = fact.type === 'asked' ? fact.question.number : record.questions;
      const judged = withVetoes({ ...record, questions }, call.tool, 'hooks' in fact ? fact.hooks : []);
      return withCall(judged, { ...call, ...changeOf(call, fact) });
    }
  }
}

export const foldStep = (record: RunRecord, next: Step): RunRecord =>
  next.step === 'dispatch'
    ? next.calls.reduce((last, call) => withCall(last, { ...callAt(last, call), status: 'running' }), record)
    : record;

export const foldEntry = (record: RunRecord, { facts, next }: Entry): RunRecord =>
  foldStep(facts.reduce(fold, record), next);

function changeOf(call: CallRecord, fact: Extract<Fact, { call: number }>): Partial<CallRecord> {
  switch (fact.type) {
    case 'refused':
      return { status: fact.status, args: fact.args ?? call.args, answer: fact.answer };
    case 'asked':
      return { status: 'waiting', args: fact.args, question: fact.question };
    case 'answered': {
      const { answer, postscript } = fact;
      const edit = answer.outcome === 'approved' ? answer.args : undefined;
      const answers = call.question ? [{ question: call.question, answer, args: edit ?? call.args }] : [];
      return {
        status: 'pending',
        proposed: edit ?? call.proposed,
        answers: [...call.answers, ...answers],
        ...(postscript && { postscript }),
      };
    }
    case 'cleared':
      return { status: 'cleared', args: fact.args, plan: fact.plan, claims: fact.claims ?? [] };
    case 'reserved':
      return { receipts: [...call.receipts, fact.receipt] };
    case 'released':
      return { released: true };
    case 'returned':
      return { status: 'done', result: fact.result };
    case 'threw':
      return { status: fact.status, result: fact.message };
    case 'settled': {
      const result = fact.withheld ? null : (fact.replaced ?? call).result;
      return { result, withheld: fact.withheld ?? false, answer: fact.answer ?? asText(result) };
    }
  }
}

const say = (record: RunRecord, ...messages: Message[]): RunRecord => ({
  ...record,
  messages: [...record.messages, ...messages],
});

/** Tool messages join the transcript together, in the order of their calls, when the last is answered. */
function withCall(record: RunRecord, call: CallRecord): RunRecord {
  const next = { ...record, calls: record.calls.with(call.position, call) };
  const calls = latestCalls(next);
  const wasOpen = callAt(record, call.position).answer === undefined;
  if (!wasOpen || calls.some(({ answer }) => answer === undefined)) return next;
  return say(
    next,
    ...calls.map((each): Message => ({ role: 'tool', tool_call_id: each.id, content: toldOf(each) ?? '' })),
  );
}

function withReply(record: RunRecord, { message, malformed, unusable, usage }: Replied): RunRecord {
  const turn = record.turn + 1;
  const calls = (message.tool_calls ?? []).map(({ id, function: written }, index): CallRecord => {
    const broken = malformed?.[index];
    const args: Json = broken?.args ?? JSON.parse(written.arguments);
    const identity = { position: record.calls.length + index, turn, id, tool: broken?.tool ?? written.name };
    const blank = { answers: [], claims: [], receipts: [], result: null, withheld: false };
    return { ...identity, ...blank, proposed: args, args, malformed: broken?.problem, status: 'pending' };
  });
  return {
    ...say(record, message),
    turn,
    turnStart: record.calls.length,
    calls: [...record.calls, ...calls],
    unreviewed: { message, usage, ...(unusable && { unusable }) },
    usage: deepFreeze({
      input: record.usage.input + usage.input,
      output: record.usage.output + usage.output,
      cached: record.usage.cached + usage.cached,
      reasoning: record.usage.reasoning + usage.reasoning,
    }),
  };
}

function withReview(record: RunRecord, fact: Extract<Fact, { type: 'reviewed' }>): RunRecord {
  if (!record.unreviewed) return record;
  const { message } = record.unreviewed;
  const content = fact.text ?? message.content;
  const reviewed = {
    ...record,
    unreviewed: null,
    // The reply has not been sent back yet, so what the provider sees is still append-only.
    messages: record.messages.with(-1, { ...message, content }),
    output: fact.accepted && !message.tool_calls ? content : null,
  };
  return fact.objection ? say(reviewed, { role: 'user', content: fact.objection }) : reviewed;
}

function withVetoes(record: RunRecord, tool: string | null, hooks: readonly HookRecord[]): RunRecord {
  const vetoes = hooks.flatMap(({ when, by, veto }) => (veto === null ? [] : [{ tool, when, by, reason: veto }]));
  return vetoes.length === 0 ? record : { ...record, vetoes: [...record.vetoes, ...vetoes] };
}

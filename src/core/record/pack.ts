// A record as a run hands it to its next execution. Each field is named, so that no change to the record is stored by
// accident. A run rolls over only where no call is under way, and a call that is over keeps what hooks can see of it.

import type { VetoRecord } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import { asText, same } from '../../basics/json.js';
import type {
  Body,
  CallShape,
  HandedFinishedCall,
  HandedOpenCall,
  HandedRecord,
  HandedScope,
} from '../../format/handover.js';
import type { CallIn, CallRecord } from '../calls/call.js';
import { expectIn } from '../calls/call.js';
import type { Scope } from '../scopes/scope.js';
import { argsForModel } from '../transcript/known-args.js';
import { kept } from './abridge.js';
import type { RunRecord } from './record.js';

/** Keeps each distinct value once, and gives its position. */
class Table<Value> {
  readonly values: Value[] = [];
  private readonly positions = new Map<string, number>();

  add(value: Value): number {
    const key = JSON.stringify(value);
    const position = this.positions.get(key) ?? this.values.push(value) - 1;
    this.positions.set(key, position);
    return position;
  }
}

const packScope = ({ afterTurn, afterCalls, afterVetoes, outcome }: Scope): HandedScope => ({
  afterTurn,
  afterCalls,
  afterVetoes,
  outcome,
});

export function pack(record: RunRecord): HandedRecord {
  const { settings, turn, questions, interrupts, revisions, usage, exchange, task, inHand, later, lookups } = record;
  const { unbooked, offset, longestReply, number, held } = record.metering;
  const told = new Map(record.transcript.messages.map(({ content }, position) => [content, position]));
  const bodyOf = (value: Json): Body => {
    const position = told.get(asText(value));
    if (position === undefined) return { value };
    return typeof value === 'string' ? { text: position } : { json: position };
  };
  const [shapes, vetoes] = [new Table<CallShape>(), new Table<VetoRecord>()];

  function packFinished(call: CallIn<'over'>): HandedFinishedCall {
    const { tool, kind, status, withheld, summarised, plan, approvedBy, dropped, notice } = call;
    const shape = shapes.add({ tool, kind, status, withheld, summarised, plan, approvedBy, dropped });
    const [args, written] = [kept(call.args, dropped), kept(call.known, dropped)];
    const result = call.result === null ? null : bodyOf(call.result);
    const known = same(written, args) ? null : { value: argsForModel({ known: written, args }).value };
    if (notice && told.has(notice)) return [shape, args, result, known, bodyOf(notice)];
    return known ? [shape, args, result, known] : result ? [shape, args, result] : [shape, args];
  }

  return {
    ...{ settings, turn, questions, interrupts, revisions, usage, inHand, later, lookups },
    endorsements: record.endorsements,
    execution: { number: record.execution.number },
    metering: { unbooked, offset, longestReply, number, held },
    exchange: { ...packScope(exchange), number: exchange.number },
    task: task && {
      ...{ ...packScope(task), call: task.call, tools: task.tools, model: task.model, maxTurns: task.maxTurns },
      transcript: task.transcript.handOver(),
    },
    transcript: record.transcript.handOver(),
    conversation: record.conversation.map(({ role, text, summarised }) => (summarised ? role : [role, bodyOf(text)])),
    shapes: shapes.values,
    calls: record.calls.map((call) => (call.phase === 'over' ? packFinished(call) : packOpen(call))),
    distinctVetoes: vetoes.values,
    vetoes: record.vetoes.map((veto) => vetoes.add(veto)),
  };
}

function packOpen(given: CallRecord): HandedOpenCall {
  const call = expectIn(given, 'judging', 'waiting', 'promised', 'delegated', 'unknown');
  const { turn, id, publicId, tool, kind, args, masked, postscript, plan, approvedBy, clearings, lockings } = call;
  const unlessArgs = (value: Json) => (same(value, args) ? undefined : value);
  const base = {
    turn,
    id,
    publicId,
    tool,
    kind,
    args,
    masked,
    known: unlessArgs(call.known),
    postscript,
    plan,
    approvedBy,
    clearings,
    lockings,
  };
  if (call.phase === 'delegated') return { ...base, phase: call.phase };
  const { written, proposed, pinned, malformed, askedAt, judgedAt, approvals, lapses, stage } = call.trial;
  const trial = {
    written: unlessArgs(written),
    proposed: unlessArgs(proposed),
    pinned,
    malformed,
    askedAt,
    judgedAt,
    approvals,
    lapses,
    stage,
  };
  if (call.phase === 'judging') return { ...base, phase: call.phase, trial };
  if (call.phase === 'waiting') return { ...base, phase: call.phase, trial, question: call.question };
  if (call.phase === 'promised')
    return { ...base, phase: call.phase, trial, deadline: call.deadline, holds: call.holds, locks: call.locks };
  const { phase, error, result, withheld, summarised, holds, locks } = call;
  return { ...base, phase, trial, error, result, withheld, summarised, holds, locks };
}

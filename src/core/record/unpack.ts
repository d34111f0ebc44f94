// The record that an execution goes on from.

import type { Json } from '../../basics/json.js';
import { asText } from '../../basics/json.js';
import type { Body, HandedFinishedCall, HandedOpenCall, HandedRecord } from '../../format/handover.js';
import type { CallIn, CallRecord } from '../calls/call.js';
import { NOTHING } from '../calls/call.js';
import { Transcript } from '../transcript/transcript.js';
import type { RunRecord } from './record.js';
import { BLANK } from './record.js';

function at<Item>(items: readonly Item[], position: number): Item {
  const item = items[position];
  if (item === undefined) throw new RangeError('The record that this execution was handed is damaged');
  return item;
}

export function unpack(handed: HandedRecord): RunRecord {
  const { settings, turn, questions, interrupts, revisions, exchange, task, inHand, later, lookups } = handed;
  const { messages } = handed.transcript;
  const contentOf = (body: Body): Json => {
    if ('value' in body) return body.value;
    return 'text' in body ? at(messages, body.text).content : JSON.parse(at(messages, body.json).content ?? '');
  };
  // In V8, copies of one object that add no key share its layout, so going through the calls stays fast.
  const blank = { position: 0, turn: 0, id: '', publicId: '', args: null, known: null, clearings: 0, lockings: 0 };
  const models = handed.shapes.map(
    (shape): CallIn<'over'> => ({ ...blank, phase: 'over', told: '', result: null, ...shape }),
  );

  function unpackFinished([shape, args, result, known, notice]: HandedFinishedCall, position: number): CallRecord {
    const values = { args, known: known ? contentOf(known) : args, result: result ? contentOf(result) : null };
    return { ...at(models, shape), position, ...values, ...(notice && { notice: asText(contentOf(notice)) }) };
  }

  return {
    ...BLANK,
    ...{ settings, turn, questions, interrupts, revisions, exchange, inHand, later, lookups },
    endorsements: handed.endorsements ?? 0,
    usage: Object.freeze(handed.usage),
    execution: { ...BLANK.execution, number: handed.execution.number },
    metering: { ...BLANK.metering, ...handed.metering },
    task: task && { ...task, transcript: Transcript.from(task.transcript) },
    transcript: Transcript.from(handed.transcript),
    conversation: handed.conversation.map((said) =>
      typeof said === 'string'
        ? { role: said, text: '', summarised: true }
        : { role: said[0], text: asText(contentOf(said[1])) },
    ),
    calls: handed.calls.map((call, position) =>
      Array.isArray(call) ? unpackFinished(call, position) : unpackOpen(call, position),
    ),
    vetoes: handed.vetoes.map((position) => at(handed.distinctVetoes, position)),
  };
}

function unpackOpen(call: HandedOpenCall, position: number): CallRecord {
  const { args, known = args } = call;
  if (call.phase === 'delegated') return { ...call, position, known };
  const { written = args, proposed = args } = call.trial;
  const open = { position, known, trial: { ...call.trial, written, proposed } };
  if (call.phase === 'judging') return { ...call, ...open, locks: NOTHING };
  return call.phase === 'unknown' ? { ...call, ...open, told: '' } : { ...call, ...open };
}

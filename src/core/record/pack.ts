// A record as a run hands it to its next execution. It is stored twice at every rollover and must fit in one payload,
// so a call that is over keeps only what hooks and results can see of it, and no text is there twice.

import type { VetoRecord } from '../../api/hook.js';
import { asText, type Json, same } from '../../basics/json.js';
import type { Utterance } from '../../format/terms.js';
import { UNJUDGED } from './fold-call.js';
import { argsForModel, withoutContext } from './known-args.js';
import { BLANK, type CallRecord, mainTranscript, type RunRecord } from './record.js';

/** A value, or the position of the main agent's message that has it as its text or as its JSON. */
type Body = { value: Json } | { text: number } | { json: number };
/** What many calls have in common. */
type Shape = Pick<CallRecord, 'tool' | 'kind' | 'status' | 'withheld' | 'summarised' | 'plan'>;

export interface PackedRecord extends Omit<RunRecord, 'calls' | 'vetoes' | 'conversation'> {
  shapes: Shape[];
  calls: (CallRecord | [shape: number, args: Json, result?: Body | null, known?: Json])[];
  distinctVetoes: VetoRecord[];
  vetoes: number[];
  /** A message that was summarised away is its role alone. */
  conversation: (Utterance['role'] | [role: Utterance['role'], text: Body])[];
}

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

export function pack(record: RunRecord): PackedRecord {
  const main = mainTranscript(record);
  const told = new Map(main.messages.map(({ content }, position) => [content, position]));
  const bodyOf = (value: Json): Body => {
    const position = told.get(asText(value));
    if (position === undefined) return { value };
    return typeof value === 'string' ? { text: position } : { json: position };
  };
  const isNeededWhole = ({ position, status, late, result }: CallRecord) =>
    (late && result !== null) ||
    status === 'unknown' ||
    position === record.deferred ||
    [record.inHand, main.inHand].some(([from, to]) => position >= from && position < to);

  const [shapes, vetoes] = [new Table<Shape>(), new Table<VetoRecord>()];
  return {
    ...record,
    shapes: shapes.values,
    calls: record.calls.map((call) => {
      if (isNeededWhole(call)) return call;
      const { tool, kind, status, withheld, summarised, plan, args, result } = call;
      const shape = shapes.add({ tool, kind, status, withheld, summarised, plan });
      const [body, known] = [result === null ? null : bodyOf(result), argsForModel(call)];
      if (!same(known, args)) return [shape, args, body, known];
      return body ? [shape, args, body] : [shape, args];
    }),
    distinctVetoes: vetoes.values,
    vetoes: record.vetoes.map((veto) => vetoes.add(veto)),
    conversation: record.conversation.map(({ role, text, summarised }) => (summarised ? role : [role, bodyOf(text)])),
  };
}

export function unpack({ format, record }: { format: number; record: PackedRecord }): RunRecord {
  const { shapes, distinctVetoes, ...packed } = record;
  const { messages } = packed.delegation?.main ?? packed;
  const contentOf = (body: Body): Json => {
    if ('value' in body) return body.value;
    return 'text' in body ? at(messages, body.text).content : JSON.parse(at(messages, body.json).content ?? '');
  };
  // In V8, copies of one object that add no key share its layout, so going through the calls stays fast.
  const blank = {
    ...UNJUDGED,
    position: 0,
    turn: 0,
    id: '',
    publicId: '',
    args: null,
    proposed: null,
    toolMessage: '',
  };
  const models = shapes.map((shape) => ({ ...blank, ...shape }));
  return {
    ...BLANK,
    ...packed,
    // Format 2 did not store where an exchange's calls and vetoes begin.
    exchange: Object.assign({ afterCalls: packed.calls.length, afterVetoes: packed.vetoes.length }, packed.exchange),
    metering: { ...BLANK.metering, ...packed.metering },
    usage: Object.freeze(packed.usage),
    calls: packed.calls.map((call, position) => {
      if (!Array.isArray(call)) return call;
      const [shape, args, result, proposed = format < 3 ? withoutContext(args, packed.settings.context) : args] = call;
      return { ...at(models, shape), position, args, proposed, result: result ? contentOf(result) : null };
    }),
    vetoes: packed.vetoes.map((position) => at(distinctVetoes, position)),
    conversation: packed.conversation.map((said) =>
      typeof said === 'string'
        ? { role: said, text: '', summarised: true }
        : { role: said[0], text: asText(contentOf(said[1])) },
    ),
  };
}

function at<Item>(items: readonly Item[], position: number): Item {
  const item = items[position];
  if (item === undefined) throw new RangeError('The record that this execution was handed is damaged');
  return item;
}

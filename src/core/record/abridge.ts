// A run hands every call's arguments to its next execution, so that its rules can go on summing them. When they no
// longer fit, the largest fields of old calls go. A hook that reads one cannot check its rule, and history keeps them.

import { isObject, type Json } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import type { CallIn } from '../calls/call.js';
import type { RunRecord } from './record.js';

type Finished = CallIn<'over'>;

/** The sizes above which a field goes, from the mildest. */
const FIELD_BYTES = [16_384, 1024, 64, 0];
/** A call with more fields than this loses all or none, since their names alone may be too large. */
const MOST_FIELDS = 100;

/** The calls that are over, and that no model reads any more. */
export function callsOutOfSight({ calls, transcript, task }: RunRecord): Finished[] {
  const inSight = new Set(
    [transcript, ...(task ? [task.transcript] : [])].flatMap(({ sections, messages }) =>
      sections.flatMap((section) => {
        const message = messages[section.message];
        return message?.role === 'assistant' ? (message.tool_calls ?? []).map((_, index) => section.calls + index) : [];
      }),
    ),
  );
  return calls.filter((call): call is Finished => call.phase === 'over' && !inSight.has(call.position));
}

/** `args` without what the call has dropped. A reader of the whole history still has those fields in the call. */
export function kept(args: Json, dropped: Finished['dropped']): Json {
  if (!dropped) return args;
  if (dropped === 'all' || !isObject(args)) return {};
  return Object.fromEntries(Object.entries(args).filter(([key]) => !dropped.includes(key)));
}

function droppedAbove({ args, dropped }: Finished, bytes: number): Finished['dropped'] {
  if (dropped === 'all' || bytes === 0) return 'all';
  const left = kept(args, dropped);
  if (!isObject(left) || Object.keys(left).length > MOST_FIELDS) return storedSize(left) > bytes ? 'all' : dropped;
  const large = Object.entries(left).flatMap(([key, value]) => (storedSize([key, value]) > bytes ? key : []));
  return large.length > 0 ? [...(dropped ?? []), ...large] : dropped;
}

/** The mildest loss with which the old calls' arguments fit. Undefined if they do already. */
export function abridge(record: RunRecord): Fact[] | undefined {
  const calls = callsOutOfSight(record);
  const fits = (droppedOf: (call: Finished) => Finished['dropped']) =>
    calls.reduce((sum, call) => sum + storedSize(kept(call.args, droppedOf(call))), 0) <= LIMITS.carriedArgsBytes;
  if (fits(({ dropped }) => dropped)) return undefined;
  const fieldBytes = FIELD_BYTES.find((bytes) => fits((call) => droppedAbove(call, bytes)));
  return fieldBytes === undefined ? undefined : [{ type: 'abridged', fieldBytes }];
}

export function withAbridged(record: RunRecord, fieldBytes: number): RunRecord {
  const calls = [...record.calls];
  for (const call of callsOutOfSight(record)) {
    const dropped = droppedAbove(call, fieldBytes);
    if (dropped !== call.dropped) calls[call.position] = { ...call, dropped };
  }
  return { ...record, calls };
}

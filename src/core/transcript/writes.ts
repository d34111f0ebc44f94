import { asText } from '../../basics/json.js';
import { head } from '../../format/limits.js';
import type { CallRecord } from '../calls/call.js';
import { statusOf } from '../calls/call.js';
import * as notices from '../notices.js';
import { argsForModel } from './known-args.js';

const LISTED = 50;
const ARGS_BYTES = 300;

function describe(call: CallRecord): string {
  const text = asText(argsForModel(call).value);
  const begun = head(text, ARGS_BYTES);
  return `- ${call.tool} ${begun}${begun === text ? '' : '...'}`;
}

/**
 * What some calls have done, for a model that cannot read them. It comes from the record, so a model's summary cannot
 * lose that a request was carried out. There are no lines if nothing was written.
 */
export function listWrites(calls: readonly CallRecord[]): string[] {
  const own = calls.filter(({ kind }) => kind === 'tool');
  const done = own.filter((call) => statusOf(call) === 'done' && call.plan?.effect !== 'read');
  const earlier = new Map<string, number>();
  for (const { tool } of done.slice(0, -LISTED)) earlier.set(tool, (earlier.get(tool) ?? 0) + 1);

  const under = (heading: string, lines: string[]) => (lines.length > 0 ? [heading, ...lines] : []);
  const inStatus = (wanted: 'unknown' | 'waiting') => own.filter((call) => statusOf(call) === wanted).map(describe);
  return [
    ...under(
      notices.WRITES.earlier,
      [...earlier].map(([tool, count]) => `- ${tool}: ${count}`),
    ),
    ...under(notices.WRITES.done, done.slice(-LISTED).map(describe)),
    ...under(notices.WRITES.unknown, inStatus('unknown')),
    ...under(notices.WRITES.running, own.filter(({ phase }) => phase === 'promised').map(describe)),
    ...under(notices.WRITES.waiting, inStatus('waiting')),
  ];
}

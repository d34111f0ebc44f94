import { canonical } from '../basics/json.js';
import { callAt, lookupOf, type RunRecord } from '../core/record/record.js';
import { type Finding, found, gistOf, type Lookup } from '../format/lookups.js';
import type { Timed } from './recording.js';

/** Where in a run something is judged or happens. Later places compare as greater. */
type Place = [exchange: number, turn: number, call: number, stage: number];

interface Recorded {
  place: Place;
  finding: Finding;
  at: number;
}

const STAGES = { prompt: 0, reply: 1, pre: 2, result: 3, post: 4 };

const placeOf = ({ exchange, turn }: RunRecord, call: number | null, stage: keyof typeof STAGES): Place => [
  exchange.number,
  turn,
  call ?? -1,
  STAGES[stage],
];

const compare = (a: Place, b: Place): number => a[0] - b[0] || a[1] - b[1] || a[2] - b[2] || a[3] - b[3];

/** What a recorded run learned from its look-ups and its calls, which is all that a back-test can look up. */
export class RecordedFindings {
  private readonly known = new Map<string, Recorded[]>();

  /** Takes each recorded fact, with the run's record as it was before that fact. */
  add({ fact, at }: Timed, record: RunRecord): void {
    if (fact.type === 'found') {
      const { request, call, when } = lookupOf(record);
      this.keep(gistOf(request), { place: placeOf(record, call, when), finding: fact.finding, at });
    }
    if (fact.type !== 'returned') return;
    const { tool, args } = callAt(record, fact.call);
    this.keep({ tool, args }, { place: placeOf(record, fact.call, 'result'), finding: found(fact.result).finding, at });
  }

  /** What was recorded for this very look-up, with its time, or else the latest earlier result of the same call. */
  answer({ request, call, when }: Lookup, record: RunRecord): { finding: Finding; at?: number } {
    const place = placeOf(record, call, when);
    const withDefaults = request.kind === 'read' && request.filled && { tool: request.tool, args: request.filled };
    const keys = [gistOf(request), ...(withDefaults ? [withDefaults] : [])];
    const all = keys.flatMap((key) => this.known.get(canonical(key)) ?? []).sort((a, b) => compare(a.place, b.place));

    const [own, next] = all.filter((each) => compare(each.place, place) === 0);
    // A call that was judged several times has a finding for each, and the last one stays for any further time.
    if (own && next) own.place = [Infinity, 0, 0, 0];
    if (own) return own;
    const earlier = all.findLast((each) => compare(each.place, place) < 0 && each.finding.outcome === 'found');
    return { finding: earlier?.finding ?? { outcome: 'unrecorded' } };
  }

  private keep(key: unknown, recorded: Recorded): void {
    const text = canonical(key);
    if (!this.known.get(text)?.push(recorded)) this.known.set(text, [recorded]);
  }
}

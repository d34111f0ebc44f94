import type { CallStatus, Usage, VetoRecord } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import type {
  Answer,
  Claim,
  Ending,
  Entry,
  HookRecord,
  Plan,
  Question,
  Receipt,
  Settings,
} from '../../format/facts.js';
import { type Completion, type Message, NO_USAGE } from '../../format/messages.js';

export interface CallRecord {
  readonly position: number;
  readonly turn: number;
  /** The id in the transcript. */
  readonly id: string;
  readonly tool: string;
  /** Where judging starts: the model's arguments, or an approver's edit. */
  readonly proposed: Json;
  /** The arguments as last judged. */
  readonly args: Json;
  readonly malformed?: string | undefined;
  readonly status: 'pending' | 'waiting' | 'cleared' | 'running' | CallStatus;
  readonly question?: Question;
  /** Each answer, with the arguments that it was for. */
  readonly answers: readonly { question: Question; answer: Answer; args: Json }[];
  readonly plan?: Plan;
  readonly claims: readonly Claim[];
  /** One for each claim made so far, in the same order. */
  readonly receipts: readonly Receipt[];
  readonly released?: true;
  readonly result: Json;
  readonly withheld: boolean;
  /** What the model reads. Set once the call is over. */
  readonly answer?: string;
  readonly postscript?: string;
}

/** All that is known of a run. The workflow, the trace and the back-test build it with the same `fold`. */
export interface RunRecord {
  readonly settings: Settings;
  readonly messages: readonly Message[];
  readonly calls: readonly CallRecord[];
  readonly turn: number;
  /** The position of the latest reply's first call. */
  readonly turnStart: number;
  /** The user's messages so far, and the turns that came before the last of them. */
  readonly exchange: { number: number; afterTurn: number };
  /** The latest reply, until its hooks have run. */
  readonly unreviewed: Completion | null;
  /** The answer to the user's last message, once there is one. */
  readonly output: string | null;
  readonly questions: number;
  readonly usage: Usage;
  readonly vetoes: readonly VetoRecord[];
  /** Set as soon as the run is bound to end. Calls in flight are still seen through. */
  readonly ending: Ending | null;
}

export const BLANK: RunRecord = {
  settings: { instructions: '', tools: [], context: null, maxTurns: 0, startedAt: 0 },
  messages: [],
  calls: [],
  turn: 0,
  turnStart: 0,
  exchange: { number: 0, afterTurn: 0 },
  unreviewed: null,
  output: null,
  questions: 0,
  usage: NO_USAGE,
  vetoes: [],
  ending: null,
};

export function callAt(record: RunRecord, position: number): CallRecord {
  const call = record.calls[position];
  if (!call) throw new RangeError(`The run has no call at position ${position}`);
  return call;
}

/** The calls of the latest reply. */
export const latestCalls = (record: RunRecord): readonly CallRecord[] => record.calls.slice(record.turnStart);

/** The content of a call's tool message. */
export const toldOf = ({ answer, postscript }: CallRecord): string | null =>
  answer === undefined ? null : answer + (postscript ?? '');

export const hooksIn = (entry: Entry): HookRecord[] =>
  entry.facts.flatMap((fact) => ('hooks' in fact ? fact.hooks : []));

// A call, as a union by phase. Each phase has only its own fields, among them the holds and locks that it owns.

import type { CallStatus } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import type { ApprovalAnswer, Claim, LockTerms, Question, Receipt, Terms } from '../../format/facts.js';
import type { Plan } from '../../format/terms.js';

/** What a call has in every phase. */
export interface CallBase {
  readonly position: number;
  readonly turn: number;
  /** The id in the transcript. */
  readonly id: string;
  /** `id`, made unique in the run where an earlier call that the provider cannot see may have had the same. */
  readonly publicId: string;
  readonly tool: string;
  /** The agent's typed answer and a task for a sub-agent come as calls, but are none to hooks, budgets and results. */
  readonly kind: 'tool' | 'answer' | 'delegation';
  /** The arguments as last judged, and as the `mask` hooks left those, if that differs. */
  readonly args: Json;
  readonly masked?: Json | undefined;
  /** The model's own arguments with what approvers changed in them, and with nothing that a hook put in. */
  readonly known: Json;
  /** Tells the model of an approver's edit, after the result. */
  readonly postscript?: string | undefined;
  /** As it was last cleared. */
  readonly plan?: Plan | undefined;
  readonly approvedBy?: readonly string[] | undefined;
  /** How often the call has been cleared, and sent for its locks. Ledgers know each time by an id of its own. */
  readonly clearings: number;
  readonly lockings: number;
}

/** What judging a call starts from, and has come to so far. */
export interface Trial {
  /** As the model wrote them. */
  readonly written: Json;
  /** Where judging starts: `written`, or an approver's edit. */
  readonly proposed: Json;
  /** `proposed` with the defaults that it was first given. A computed default would differ each time. */
  readonly pinned?: Json | undefined;
  readonly malformed?: string | undefined;
  /** The clock that the hooks saw: when they first asked about the call, and when they last judged it. */
  readonly askedAt?: number | undefined;
  readonly judgedAt: number;
  /** Each answer, with the arguments that it was for. */
  readonly approvals: readonly {
    question: Question;
    answer: ApprovalAnswer;
    args: Json;
    timeoutMs: number;
    older?: true;
  }[];
  /** Lapses that a pause caused are not counted. */
  readonly lapses: number;
  /** Set once it was found to need no approval out of its turn, and then once its outcome was to come later. */
  readonly stage?: 'postponed' | 'promised' | undefined;
}

/** What is taken from ledgers one by one. There is a receipt for each that has been asked for, in the same order. */
export interface Taken<What extends Terms> {
  readonly claims: readonly What[];
  readonly receipts: readonly Receipt[];
}

export const NOTHING: Taken<never> = { claims: [], receipts: [] };

type OnTrial = { readonly trial: Trial };
type Locking = { readonly locks: Taken<LockTerms> };
type Owning = Locking & { readonly holds: Taken<Claim> };
/** The claims of an earlier attempt that may have acted. With them, a call can only end `done` or `unknown`. */
type Retrying = { readonly earlier?: readonly Claim[] | undefined };
type Lost = OnTrial & Owning & { readonly error: string };
type Told = {
  /** What the model read. It is not handed over in a rollover. */
  readonly told: string;
  readonly result: Json;
  readonly withheld: boolean;
  /** Set once `result` has been summarised away. */
  readonly summarised?: true | undefined;
};

interface Phases {
  /** The `pre` hooks are to judge it, once it has its locks. */
  judging: OnTrial & Locking & Retrying;
  /** It waits for a person, and holds nothing meanwhile. */
  waiting: OnTrial & { readonly question: Question };
  /** The hooks have allowed it, and it takes its holds. */
  cleared: OnTrial & Owning & Retrying & { readonly plan: Plan };
  running: OnTrial & Owning & Retrying & { readonly plan: Plan };
  /** Its function has returned, and the outcome is to come later. The run has yet to fix the deadline. */
  accepted: OnTrial & Owning & { readonly laterMs: number };
  promised: OnTrial & Owning & { readonly deadline: number };
  /** It did not begin, so it holds nothing. It is judged again once a worker is free and no pause holds it. */
  lapsed: OnTrial & { readonly paused: boolean };
  /** As `lapsed`, but an attempt may have acted, so it keeps what it has. */
  suspended: OnTrial & Locking & { readonly paused: boolean; readonly earlier: readonly Claim[] };
  /** Its outcome is lost, and is to be looked up or put on record. */
  lost: Lost;
  /** These two wait for the `post` hooks. */
  reported: Lost;
  returned: OnTrial & Owning & { readonly status: 'done' | 'failed'; readonly result: Json };
  /** A sub-agent works on it. */
  delegated: object;
  /** The model has been told that it may have happened. It keeps what it has until a person resolves it. */
  unknown: Lost & Told;
  over: Told & {
    readonly status: Exclude<CallStatus, 'unknown'>;
    /** The message that told of it, if the conversation had gone on. */
    readonly notice?: string | undefined;
    /** The arguments that were too large to hand to the next execution. */
    readonly dropped?: readonly string[] | 'all' | undefined;
  };
}

export type Phase = keyof Phases;
export type CallIn<Name extends Phase> = { [N in Name]: CallBase & { readonly phase: N } & Phases[N] }[Name];
export type CallRecord = CallIn<Phase>;

export const isIn = <const Name extends Phase>(
  call: CallRecord,
  ...phases: Name[]
): call is CallRecord & CallIn<Name> => (phases as Phase[]).includes(call.phase);

/** The call, which a fact or a step can be about only in one of these phases. */
export function expectIn<const Name extends Phase>(call: CallRecord, ...phases: Name[]) {
  if (isIn(call, ...phases)) return call;
  throw new RangeError(`Call ${call.position} is ${call.phase}, where it should be ${phases.join(' or ')}`);
}

/** Whether the model has been told how the call went. */
export const isSettled = (call: CallRecord) => call.phase === 'over' || call.phase === 'unknown';

/** How a call stands, in the words of traces and results. */
export function statusOf(call: CallRecord): CallStatus | 'pending' | 'waiting' | 'running' {
  switch (call.phase) {
    case 'judging':
    case 'cleared':
    case 'lapsed':
    case 'suspended':
      return 'pending';
    case 'waiting':
      return 'waiting';
    case 'running':
    case 'accepted':
    case 'promised':
    case 'delegated':
      return 'running';
    case 'lost':
    case 'reported':
    case 'unknown':
      return 'unknown';
    case 'returned':
    case 'over':
      return call.status;
  }
}

/** Whether a write may have acted although no outcome is known, or would be if its run stopped now. */
export const mayHaveActed = (call: CallRecord): boolean =>
  call.plan?.effect !== 'read' &&
  (isIn(call, 'running', 'accepted', 'promised', 'lost', 'reported', 'unknown') ||
    ('earlier' in call && call.earlier !== undefined));

/** A call's arguments as a chat page and a shared trace page may show them. */
export const shownArgs = ({ args, masked = args }: CallRecord): Json => masked;

/** How a call counts once its run is closed. Only a run that was terminated leaves any open. */
export function statusAtClose(call: CallRecord): CallStatus {
  const status = statusOf(call);
  if (mayHaveActed(call)) return 'unknown';
  if (status === 'running') return call.kind === 'delegation' ? 'failed' : 'unknown';
  return status === 'pending' || status === 'waiting' ? 'skipped' : status;
}

import type { CallStatus, VetoRecord } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import type { ApprovalAnswer, Briefing, Claim, Ending, Plan, Question, Receipt, Settings } from '../../format/facts.js';
import type { Finding, Lookup } from '../../format/lookups.js';
import { type Attachment, type Completion, type Message, NO_USAGE } from '../../format/messages.js';
import type { Usage, Utterance } from '../../format/terms.js';

export interface CallRecord {
  readonly position: number;
  readonly turn: number;
  /** The id in the transcript. */
  readonly id: string;
  /** `id`, made unique in the run where an earlier call that the provider cannot see may have had the same. */
  readonly publicId: string;
  readonly tool: string;
  /** The agent's typed answer and a task for a sub-agent come as calls, but are none to hooks, budgets and results. */
  readonly kind: 'tool' | 'answer' | 'delegation';
  /** Where judging starts: the model's arguments, or an approver's edit. */
  readonly proposed: Json;
  /** The model's own arguments, once `proposed` is an approver's edit. */
  readonly written?: Json | undefined;
  /** The model's own arguments with what approvers changed in them, and with nothing that a hook put in. */
  readonly known?: Json | undefined;
  /** Set once a person has approved the call. An interrupt then waits until the call is over. */
  readonly firm?: true | undefined;
  /** `proposed` with the defaults that it was first given. A computed default would differ each time. */
  readonly pinned?: Json | undefined;
  /** The arguments as last judged. */
  readonly args: Json;
  /** `args` as the `mask` hooks left them, if that differs. */
  readonly masked?: Json | undefined;
  readonly malformed?: string | undefined;
  readonly status: 'pending' | 'waiting' | 'cleared' | 'lapsed' | 'running' | CallStatus;
  readonly question?: Question;
  /** The clock that the hooks saw: when they first asked about the call, and when they last judged it. */
  readonly askedAt?: number;
  readonly judgedAt: number;
  /** Each answer, with the arguments that it was for. */
  readonly approvals: readonly { question: Question; answer: ApprovalAnswer; args: Json; timeoutMs: number }[];
  readonly plan?: Plan;
  /** How often the call has been cleared, and sent for its locks. Each time has holds of its own. */
  readonly clearings: number;
  readonly lockings: number;
  /** Lapses that a pause caused are not counted. */
  readonly lapses: number;
  /** Whether a pause caused the latest lapse. */
  readonly paused?: true | undefined;
  /**
   * Set once a pause has held back a retry, with the claims of the attempt that may have acted. From then on the call
   * keeps its arguments and its holds, and can only end `done` or `unknown`.
   */
  readonly tried?: { readonly claims: readonly Claim[] } | undefined;
  /** Why the call has no result, and whether the `report` step is done with it. */
  readonly error?: string;
  readonly reported?: true;
  readonly claims: readonly Claim[];
  /** One for each claim made so far, in the same order. */
  readonly receipts: readonly Receipt[];
  /** What the ledgers were told once the call was over. */
  readonly holds?: 'released' | 'confirmed' | undefined;
  /** The locks that the call holds or waits for, in the order in which it takes them. */
  readonly locks: readonly Claim[];
  readonly lockReceipts: readonly Receipt[];
  readonly result: Json;
  readonly withheld: boolean;
  /** Set once `result` has been summarised away. `toolMessage` stays for traces, until the run rolls over. */
  readonly summarised?: true;
  /** What the model reads. Set once the call is over. */
  readonly toolMessage?: string | undefined;
  readonly postscript?: string;
  /** Set once the conversation has gone on past the call. What the model is then told of it comes as a notice. */
  readonly late?: true;
}

/** A look-up for a judgement that is not over. `at` is its clock, and null for an answer kept from an earlier one. */
export type LookupRecord = Lookup & { readonly at: number | null; readonly finding?: Finding };

/** A message on its way into the transcript. `recalled` is one from before the conversation. */
export type Inbound = Utterance & { readonly attachments?: Attachment[] | undefined; readonly recalled?: true };

/** How an exchange of a chat ended without an answer. */
export type Halt = Ending | { ended: 'waiting' | 'interrupted'; reason: string };

/** Tokens on their way into shared budgets. */
export interface Metering {
  readonly unbooked: Usage;
  /** Counts the bookings, and so names each. */
  readonly number: number;
  readonly claims: readonly Claim[];
  readonly receipts: readonly Receipt[];
  /** What budgets count beyond the run's `usage`: estimates of abandoned requests, less shadowed hooks' questions. */
  readonly offset: Usage;
  readonly longestReply: number;
  /** What `claims` are, and the booking that holds the estimate of a request until it is corrected. */
  readonly stage?: 'hold' | 'correct' | undefined;
  readonly held?: { readonly number: number; readonly claims: readonly Claim[] } | undefined;
  readonly replaces?: number | undefined;
  /** Whether the ledgers were the last thing that the run waited for. */
  readonly fresh: boolean;
}

/** A user's message, or a reply with its results. A transcript is only ever cut between two sections. */
export interface Section {
  /** The position of its first message, and the lengths of the run's `calls` and `conversation` before it. */
  readonly message: number;
  readonly calls: number;
  readonly said: number;
  /** An `unread` reply did not pass its hooks, or has yet to. */
  readonly kind: 'prompt' | 'reply' | 'unread';
}

/** The messages that one model reads, with what it takes to keep them within its window. */
export interface Transcript {
  readonly messages: readonly Message[];
  /** Changes whenever a message that was sent does. */
  readonly revision: number;
  readonly sections: readonly Section[];
  /** The provider's latest count of tokens, and how many messages that was for. */
  readonly counted: { readonly tokens: number; readonly messages: number };
  /** The tokens of the first request after the latest try at compacting. Null until it has been answered. */
  readonly tokensLeft: number | null;
  /** How far the run is with a "too long" error for the present request. */
  readonly overflow: 'none' | 'due' | 'handled';
  /** The positions of the calls in hand: those of the latest reply, or a deferred call that has been answered. */
  readonly inHand: readonly [from: number, to: number];
}

/** A sub-agent at work. */
export interface Delegation extends Omit<Briefing, 'instructions'> {
  /** The position of the call that gave the task, and that of the sub-agent's first call. */
  readonly call: number;
  readonly firstCall: number;
  readonly afterTurn: number;
  /** The main agent's transcript, which waits meanwhile. */
  readonly main: Transcript;
  readonly answer: string | null;
  /** Why it stops without an answer, where that ends nothing else. */
  readonly halt: Ending | null;
}

/**
 * All that is known of a run. The workflow, the trace and the back-test build it with the same `fold`. Its transcript
 * is the one in use: a sub-agent's while there is a `delegation`, and otherwise the main agent's.
 *
 * A run that rolls over stores its record, so a field may be added here, but none may change its meaning.
 */
export interface RunRecord extends Transcript {
  readonly settings: Settings;
  readonly delegation: Delegation | null;
  /** The highest `revision` so far. */
  readonly revisions: number;
  /** Which execution of the run this is, and how many turns and Temporal updates the earlier ones took. */
  readonly execution: { readonly number: number; readonly turnsBefore: number; readonly updatesBefore: number };
  /** What the user and the agent said, without vetoed texts and our notices. */
  readonly conversation: readonly Utterance[];
  readonly calls: readonly CallRecord[];
  readonly lookups: readonly LookupRecord[];
  readonly metering: Metering;
  readonly turn: number;
  /** The position of the call that waits for approval while the conversation goes on. */
  readonly deferred: number | null;
  /** The user's messages so far, and the turns, calls and vetoes that came before the last of them. */
  readonly exchange: { number: number; afterTurn: number; afterCalls: number; afterVetoes: number };
  /** The messages that wait for the `prompt` hooks, oldest first. The first is always the user's. */
  readonly unscreened: readonly Inbound[];
  /** The latest reply, until its hooks have run. */
  readonly unreviewed: Completion | null;
  /** The answer to the user's last message, once there is one. */
  readonly output: string | null;
  /** The typed form of `output`, for an agent that has one. */
  readonly object: Json;
  readonly questions: number;
  readonly usage: Usage;
  readonly vetoes: readonly VetoRecord[];
  /** Set as soon as the run is bound to end. Calls in flight are still seen through. */
  readonly ending: Ending | null;
  /** As `ending`, for the present exchange alone. */
  readonly halt: Halt | null;
  readonly interrupts: number;
}

export const NO_TRANSCRIPT: Transcript = {
  messages: [],
  revision: 0,
  sections: [],
  counted: { tokens: 0, messages: 0 },
  tokensLeft: 0,
  overflow: 'none',
  inHand: [0, 0],
};

export const BLANK: RunRecord = {
  ...NO_TRANSCRIPT,
  settings: { instructions: '', tools: [], context: null, maxTurns: 0, startedAt: 0 },
  delegation: null,
  revisions: 0,
  execution: { number: 1, turnsBefore: 0, updatesBefore: 0 },
  conversation: [],
  calls: [],
  lookups: [],
  metering: {
    unbooked: NO_USAGE,
    offset: NO_USAGE,
    longestReply: 0,
    number: 0,
    claims: [],
    receipts: [],
    fresh: false,
  },
  turn: 0,
  deferred: null,
  exchange: { number: 0, afterTurn: 0, afterCalls: 0, afterVetoes: 0 },
  unscreened: [],
  unreviewed: null,
  output: null,
  object: null,
  questions: 0,
  usage: NO_USAGE,
  vetoes: [],
  ending: null,
  halt: null,
  interrupts: 0,
};

export function callAt(record: RunRecord, position: number): CallRecord {
  const call = record.calls[position];
  if (!call) throw new RangeError(`The run has no call at position ${position}`);
  return call;
}

export const isAnswer = ({ kind }: CallRecord): boolean => kind === 'answer';

/** The calls that the run is dealing with, which as a rule are those of the latest reply. */
export const latestCalls = ({ calls, inHand }: RunRecord): readonly CallRecord[] => calls.slice(...inHand);

/** Whether nothing new is begun, because the run, its exchange or a sub-agent's task is ending. */
export const isStopping = ({ ending, halt, delegation }: RunRecord): boolean => !!(ending ?? halt ?? delegation?.halt);

export const mainTranscript = (record: RunRecord): Transcript => record.delegation?.main ?? record;

/** The approvals, messages and interrupts so far. Each takes one of Temporal's updates. */
export const updatesOf = ({ questions, exchange, interrupts }: RunRecord): number =>
  questions + exchange.number + interrupts;

/** Whether a hook is waiting for a look-up. */
export const wantsLookup = ({ lookups }: RunRecord): boolean => lookups.some(({ finding }) => !finding);

/** The look-up that a hook is waiting for. */
export function lookupOf({ lookups }: RunRecord): LookupRecord {
  const wanted = lookups.find(({ finding }) => !finding);
  if (!wanted) throw new RangeError('No hook is waiting for a look-up');
  return wanted;
}

/** The content of a call's tool message. */
export const toldOf = ({ toolMessage, postscript }: CallRecord): string | null =>
  toolMessage === undefined ? null : toolMessage + (postscript ?? '');

/** A call's arguments as a chat page and a shared trace page may show them. */
export const shownArgs = ({ args, masked = args }: CallRecord): Json => masked;

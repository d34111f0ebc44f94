import type { VetoRecord } from '../../api/hook.js';
import type { Claim, Receipt, Settings } from '../../format/facts.js';
import type { Finding, Lookup } from '../../format/lookups.js';
import type { Attachment, Completion } from '../../format/messages.js';
import { NO_USAGE } from '../../format/messages.js';
import type { Usage, Utterance } from '../../format/terms.js';
import type { CallRecord } from '../calls/call.js';
import type { GiveBack } from '../calls/give-back.js';
import type { Scopes } from '../scopes/scope.js';
import { beginScope } from '../scopes/scope.js';
import { Transcript } from '../transcript/transcript.js';

/** A look-up for a judgement that is not over. `at` is its clock, and null for an answer kept from an earlier one. */
export type LookupRecord = Lookup & { readonly at: number | null; readonly finding?: Finding | undefined };

/** A message on its way into the transcript. `recalled` is one from before the conversation. */
export type Inbound = Utterance & { readonly attachments?: Attachment[] | undefined; readonly recalled?: true };

/** Tokens on their way into budgets. */
export interface Metering {
  readonly unbooked: Usage;
  /** What budgets count beyond the run's `usage`: estimates of abandoned requests, less shadowed hooks' questions. */
  readonly offset: Usage;
  readonly longestReply: number;
  /** Counts the bookings, and so names each. */
  readonly number: number;
  /** The latest booking. A correction `replaces` the booking with that number. */
  readonly claims: readonly Claim[];
  readonly receipts: readonly Receipt[];
  readonly stage?: 'hold' | 'correct' | undefined;
  readonly replaces?: number | undefined;
  /** The booking that holds the estimate of a request, until it is corrected. */
  readonly held?: { readonly number: number; readonly claims: readonly Claim[] } | undefined;
  /** Whether the ledgers were the last thing that the run waited for. */
  readonly fresh: boolean;
}

/** A request that the provider has refused `count` times, and what it `needs` before it is sent again. */
export interface Refusal {
  readonly reason: string;
  readonly isTooLong: boolean;
  /** Set if the provider only cut its reply short. */
  readonly usage?: Usage | undefined;
  readonly count: number;
  readonly needs: 'remedy' | 'summary' | 'nothing';
}

/** All that is known of a run. The workflow, the simulator and every reader build it with the same `fold`. */
export interface RunRecord extends Scopes {
  readonly settings: Settings;
  /** The main agent's. A sub-agent's is in its task. */
  readonly transcript: Transcript;
  /** The highest revision that any of the run's transcripts has had. */
  readonly revisions: number;
  /** What the user and the agent said, without vetoed texts and our notices. */
  readonly conversation: readonly Utterance[];
  /** The messages that wait for the `prompt` hooks, oldest first. The first is always the user's. */
  readonly unscreened: readonly Inbound[];
  /** The latest reply, until its hooks have run. */
  readonly unreviewed: Completion | null;
  readonly refusal: Refusal | null;

  readonly calls: readonly CallRecord[];
  /** The positions of the calls that the run is dealing with, and of those that settle later. */
  readonly inHand: readonly number[];
  readonly later: readonly number[];
  /** What calls have let go of, and the ledgers have yet to be told. */
  readonly giveBacks: readonly GiveBack[];
  readonly lookups: readonly LookupRecord[];

  readonly turn: number;
  readonly questions: number;
  readonly endorsements: number;
  readonly interrupts: number;
  readonly vetoes: readonly VetoRecord[];
  readonly usage: Usage;
  readonly metering: Metering;
  /** Which execution of the run this is, and how many turns and Temporal updates the earlier ones took. */
  readonly execution: { readonly number: number; readonly turnsBefore: number; readonly updatesBefore: number };
}

const FIRST_SCOPE = beginScope({ turn: 0, calls: [], vetoes: [] });

export const BLANK: RunRecord = {
  settings: { instructions: '', tools: [], context: null, maxTurns: 0, startedAt: 0 },
  run: FIRST_SCOPE,
  exchange: { number: 0, ...FIRST_SCOPE },
  task: null,
  transcript: Transcript.EMPTY,
  revisions: 0,
  conversation: [],
  unscreened: [],
  unreviewed: null,
  refusal: null,
  calls: [],
  inHand: [],
  later: [],
  giveBacks: [],
  lookups: [],
  turn: 0,
  questions: 0,
  endorsements: 0,
  interrupts: 0,
  vetoes: [],
  usage: NO_USAGE,
  metering: {
    unbooked: NO_USAGE,
    offset: NO_USAGE,
    longestReply: 0,
    number: 0,
    claims: [],
    receipts: [],
    fresh: false,
  },
  execution: { number: 1, turnsBefore: 0, updatesBefore: 0 },
};

/**
 * The same as `{ ...record, ...change }`, at a fifth of the cost. In Node 20 each spread gives its copy a new layout,
 * which also slows all code that reads a record. With the fields written out, every record has the same one.
 */
export const revised = (record: RunRecord, change: Partial<RunRecord>): RunRecord => ({
  settings: record.settings,
  run: record.run,
  exchange: record.exchange,
  task: record.task,
  transcript: record.transcript,
  revisions: record.revisions,
  conversation: record.conversation,
  unscreened: record.unscreened,
  unreviewed: record.unreviewed,
  refusal: record.refusal,
  calls: record.calls,
  inHand: record.inHand,
  later: record.later,
  giveBacks: record.giveBacks,
  lookups: record.lookups,
  turn: record.turn,
  questions: record.questions,
  endorsements: record.endorsements,
  interrupts: record.interrupts,
  vetoes: record.vetoes,
  usage: record.usage,
  metering: record.metering,
  execution: record.execution,
  ...change,
});

export function callAt(record: RunRecord, position: number): CallRecord {
  const call = record.calls[position];
  if (!call) throw new RangeError(`The run has no call at position ${position}`);
  return call;
}

export const withCall = (record: RunRecord, call: CallRecord): RunRecord =>
  revised(record, { calls: record.calls.with(call.position, call) });

/** The calls in hand of whoever is at work. The main agent's wait while a sub-agent has a task. */
export const callsInHand = (record: RunRecord): CallRecord[] =>
  record.inHand
    .filter((position) => position >= (record.task?.afterCalls ?? 0))
    .map((position) => callAt(record, position));

export const transcriptInUse = ({ task, transcript }: RunRecord): Transcript => task?.transcript ?? transcript;

export function withTranscript(record: RunRecord, change: (transcript: Transcript) => Transcript): RunRecord {
  const transcript = change(transcriptInUse(record));
  const revisions = Math.max(record.revisions, transcript.revision);
  return record.task
    ? revised(record, { revisions, task: { ...record.task, transcript } })
    : revised(record, { revisions, transcript });
}

/** The approvals, messages, interrupts and gated calls so far. Each takes one of Temporal's updates, or two. */
export const updatesOf = ({ questions, endorsements, exchange, interrupts, settings, turn }: RunRecord): number =>
  questions + endorsements + exchange.number + interrupts + (settings.gate ? 2 * turn : 0);

/** Whether a hook is waiting for a look-up. */
export const wantsLookup = ({ lookups }: RunRecord): boolean => lookups.some(({ finding }) => !finding);

/** The look-up that a hook is waiting for. */
export function lookupOf({ lookups }: RunRecord): LookupRecord {
  const wanted = lookups.find(({ finding }) => !finding);
  if (!wanted) throw new RangeError('No hook is waiting for a look-up');
  return wanted;
}

/** Whether a hook waits for a look-up that is made even once its scope has ended: for a result, or a recalled message. */
export const isOwedLookup = (record: RunRecord): boolean =>
  wantsLookup(record) &&
  (lookupOf(record).when === 'post' || (!!record.unscreened[0]?.recalled && !record.run.outcome));

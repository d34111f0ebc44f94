// The names and payloads that workflows, activities and clients share. They are part of the stored format.

import type { Json } from '../basics/json.js';
import type { Ending, Entry, Receipt, Terms } from './facts.js';
import type { ModelQuestion } from './lookups.js';
import type { DeclaredTool, Message } from './messages.js';
import type { Natives } from './native.js';
import type { Probe } from './remedies.js';
import type { ApprovalRequest, Effect, Owner, Utterance } from './terms.js';

/** A tool's activity has the tool's name, which can hold no colon. */
export const ACTIVITY = {
  journal: 'loop-veto:journal',
  model: 'loop-veto:model',
  notify: 'loop-veto:notify',
  notifyClosed: 'loop-veto:notify-closed',
  reserve: 'loop-veto:reserve',
  release: 'loop-veto:release',
  spend: 'loop-veto:spend',
  confirm: 'loop-veto:confirm',
  lock: 'loop-veto:lock',
  queue: 'loop-veto:queue',
  question: 'loop-veto:question',
  summary: 'loop-veto:summary',
  diagnose: 'loop-veto:diagnose',
  reconcile: 'loop-veto:reconcile',
  record: 'loop-veto:record-unknown',
  resolve: 'loop-veto:resolve',
  notifyUnknown: 'loop-veto:notify-unknown',
} as const;

export const UPDATE = {
  send: 'send',
  approve: 'approve',
  deny: 'deny',
  makeRoom: 'makeRoom',
  book: 'book',
  spend: 'spend',
} as const;
/** `converse` is `send` for a caller who waits, and the query then gives the result of that exchange. */
export const CHAT = { converse: 'converse', interrupt: 'interrupt', result: 'exchange' } as const;
/** The update that makes a call in a gated run, and a query that only shows that a worker is there. */
export const GATE = { call: 'call', ping: 'ping' } as const;
export const RELEASE_SIGNAL = 'release';
export const TRANSCRIPT_QUERY = 'transcript';
export const LOCK_QUERY = 'holdsLock';
export const LEDGER_WORKFLOW = 'loopVetoLedger';
/** The search attributes. Each is a Keyword, and a namespace need have none of them. */
export const ATTRIBUTE = { ending: 'LoopVetoEnding', waiting: 'LoopVetoWaiting', vetoed: 'LoopVetoVetoed' } as const;
export const MEMO = 'loopVeto';
/** Holds the `Owner` of a run that has a user or a tenant. */
export const OWNER_MEMO = 'loopVetoOwner';
export const LABELS_MEMO = 'loopVetoLabels';
/** Holds `{ startedAt }`, the start of the run, in every execution but a run's first. */
export const ROLLOVER_MEMO = 'loopVetoRollover';

/** The types of a tool activity's failure. */
export const TOOL_FAILURE = {
  /** The tool said that nothing happened. */
  refused: 'ToolError',
  /** Something may have happened. */
  crashed: 'ToolCrash',
  /** For these three, the tool was never called. */
  late: 'ToolNotBegun',
  paused: 'ToolPaused',
  unchecked: 'ToolUnchecked',
  /** A pause, or a failed check for one, held back a retry. An earlier attempt may have acted. */
  retryPaused: 'ToolRetryPaused',
} as const;

/** The type of the failure with which a lock that is taken has Temporal try again. Its details may name an unknown write. */
export const LOCK_TAKEN = 'LockTaken';

/** How the ids of ledger workflows begin. */
export const LEDGER_PREFIX = { budget: 'loop-veto-budget/', lock: 'loop-veto-lock/' } as const;

/** The type of the failure that a refused update gets. */
export const REFUSAL = 'Refused';

/** The type of the failure that `converse` gets for a message that the run has already. Its detail is that exchange's number. */
export const REPEATED = 'Repeated';
/** The same for a gated call about which there is nothing to record. Its detail is the call's state. */
export const CALL_KNOWN = 'CallKnown';

/**
 * The type of a model activity's failure when the provider finds the transcript too long. If it showed that by cutting
 * a reply short, the second detail is what that reply cost.
 */
export const TOO_LONG = 'TranscriptTooLong';

/** The type of a model activity's failure when the provider refuses a request for what may be in its messages. */
export const REQUEST_REFUSED = 'RequestRefused';

export const MODEL_ATTEMPTS = 12;

/** Marks a workflow as a run, and lets lists work on a namespace with no search attribute. */
export interface RunMemo {
  ended?: Ending['ended'];
  /** The first request that waits. */
  waiting?: ApprovalRequest;
  /** The others, without what they share with the first. */
  more?: (Pick<ApprovalRequest, 'id'> & Partial<ApprovalRequest>)[];
  /** Set if the requests are too large for a memo. The first then has null for its arguments and context, and the others little but an id. */
  abridged?: true;
}

/** What lists of runs can be filtered by, apart from the ending. */
export interface Labels {
  waiting?: 'approval' | 'pause' | undefined;
  vetoed?: 'yes' | undefined;
}

export interface StoredEntry extends Entry {
  /** Set when the entry changes the run's labels, which asks the workflow to publish them. */
  labels?: Labels;
  /** The worker's word that the namespace has the attribute for the ending, and which others it has. */
  searchable?: boolean;
  attributes?: (keyof Labels)[];
  /** Asks the workflow for the timer that shows a veto in the Web UI. A worker of an earlier format would start none. */
  onTimeline?: true;
  /** What came of the entry's shortcut. Unless that is `unanswered`, its step is done and schedules no activity. */
  shortcut?: Exclude<Receipt, { outcome: 'unanswered' }> | { outcome: 'told' | 'unanswered' } | undefined;
}

/** A ledger step that the journal's activity may do as it stores the entry. This itself is not stored. */
export interface Shortcut {
  action: 'take' | 'release' | 'confirm';
  inputs: LedgerInput[];
  /** If this shortcut and then all of `shortcuts` succeed, `entry` is stored in place of the one that was given. */
  onward?: { shortcuts: Shortcut[]; entry: StoredEntry };
}

/** What a model call is made from: first the declared tools, then each message. */
export type TranscriptItem = { tools: readonly DeclaredTool[] } | Message;

/** Names a list of items that only ever grows. A worker's copy of another revision is no prefix of it. */
export interface TranscriptName {
  /** Absent for the main agent's. */
  transcript?: 'subagent' | 'summary' | undefined;
  /** Absent until a message that was sent has changed. */
  revision?: number | undefined;
}

/** Set in a conversation, where somebody waits for the model. */
export interface Attended {
  attended?: true | undefined;
}

export interface ModelInput extends TranscriptName, Attended {
  turn: number;
  model?: string | undefined;
  /** Set if the reply's text may be streamed: the number of the user message that it answers. */
  preview?: { exchange: number } | undefined;
  /** Set if a reply that is cut off at its start counts as a "too long" error, since the run can shorten its request. */
  mayShorten?: true | undefined;
  /** The number of items in the transcript. */
  length: number;
  /** Its last items: those that are new since the turn before, unless they are large. */
  fresh: TranscriptItem[];
  /** The `native` fields of `fresh`, in an activity that release 0.2 scheduled. */
  natives?: Natives;
}

export type DiagnosisInput = ModelInput & { probes: Probe[] };

/** Asks for items `from` up to `to` as JSON lines, less the first `skip` characters. */
export interface PageRequest {
  from: number;
  to: number;
  skip: number;
  /** The query fails if the run has moved on to another transcript. */
  of: TranscriptName;
}

export interface Page {
  text: string;
  next: PageRequest | null;
}

/** What a call's idempotency key is made of. */
export interface CallIdentity {
  firstRunId: string;
  call: number;
  args: Json;
}

export interface ToolInput extends CallIdentity, Owner {
  approvedBy?: readonly string[] | undefined;
  effect: Effect;
  timeoutMs: number;
  context: Json;
}

export interface LedgerInput extends CallIdentity {
  /** The terms of a budget or a lock, under their stored name. */
  claim: Terms;
  /** Which clearing of the call this is for. Absent or 1 for the first. Each takes a hold of its own. */
  clearing?: number | undefined;
  /** Set for a call that kept its hold through a pause, because an attempt at it may have acted. */
  renew?: true;
  /** Set if a shortcut got no answer, and so may yet arrive. */
  retried?: true;
  /** For a confirmation: how much longer the call may still act. */
  withinMs?: number | undefined;
  /** For tokens: the number of the booking that held their estimate. */
  replaces?: number | undefined;
}

/** The call that a lock was granted to. */
export interface LockOwner extends Pick<LedgerInput, 'firstRunId' | 'call' | 'clearing'> {
  run: string;
  /** The id of the unknown write for which the lock is kept. */
  unknown?: string;
}

/** A rule's question to a model. */
export type QuestionInput = ModelQuestion & Attended & { turn: number };

/** What `chat` takes a conversation to be. A message to another kind of run is refused. */
export interface ExpectedChat {
  agent: string;
  context?: unknown;
  user?: string | undefined;
}

export const NOTHING_TO_INTERRUPT = 'No exchange is under way.';

/** A call as a gated run is sent it. */
export interface GateRequest {
  callId: string;
  tool: string;
  args: Json;
  said?: Utterance[] | undefined;
  unchecked?: readonly string[] | undefined;
  /** Set if the client made `callId` up, so that this may be a repeat of any equal call. */
  anonymous?: true | undefined;
  /** Set if the caller has stopped waiting, and so will not get the outcome. */
  left?: true | undefined;
}

/** How a gated call stands. It is `pending` while the run is at work on it, or on one before it. */
export interface GateState {
  position: number;
  status: 'done' | 'failed' | 'unknown' | 'vetoed' | 'invalid' | 'skipped' | 'waiting' | 'pending';
  /** Empty for a call that an earlier execution finished. Its history has the text. */
  text: string;
  result: Json;
  request?: ApprovalRequest;
}

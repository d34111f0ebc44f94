// The stored format. Open runs replay these shapes and old histories are traced from them, so a
// field may be added, but none may be removed or change its meaning.

import type { Json } from '../basics/json.js';
import type { Found, Lookup } from './lookups.js';
import type { Attachment, Completion, DeclaredTool } from './messages.js';
import type { Omission, Remedy } from './remedies.js';
import type { Authority, HookPoint, OnVeto, Owner, Plan, Usage, Utterance, VetoOptions } from './terms.js';

export type { Plan };

/** Whether a run continues as a new execution when its history grows long, or after how many events it does. */
export type Rollover = boolean | { afterEvents: number };

/** What the first entry pins for the whole run. Only a later message of its user can change the context. */
export interface Settings extends Owner {
  instructions: string;
  tools: readonly DeclaredTool[];
  context: Json;
  maxTurns: number;
  model?: string | undefined;
  onVeto?: OnVeto | undefined;
  /** Makes the run a conversation, which stays open this long after each exchange. */
  idleMs?: number | undefined;
  /** Tells this run from the others of its cron schedule, which share Temporal's first run id. */
  runKey?: string | undefined;
  /** The name of the declared tool whose arguments are the agent's typed answer. */
  answerTool?: string | undefined;
  /** Set with `idleMs`, except in runs that an earlier release began. There a message waits behind an approval. */
  chat?: true | undefined;
  /** Set for a conversation whose calls come from another agent loop, and which has no model. */
  gate?: true | undefined;
  /** The names of the declared tools that hand a task to a sub-agent. */
  subagents?: readonly string[] | undefined;
  /** What the caller said about rolling over, if anything. */
  rollover?: Rollover | undefined;
  startedAt: number;
}

/**
 * `fault` means that the hook threw, or returned something that is no verdict. `undecided` is for back-tests,
 * where a hook may need a look-up that the recording lacks.
 */
export type VerdictName = 'allow' | 'note' | 'replace' | 'veto' | 'ask' | 'reserve' | 'lock' | 'undecided' | 'fault';

/** What one hook said. `note`, `veto` and `replacement` are null where its verdict has none. */
export interface HookRecord {
  when: HookPoint;
  by: string;
  verdict: VerdictName;
  note: string | null;
  veto: string | null;
  replacement: Json;
}

/** A hook's request for approval. Requests are numbered from 1 within their run. */
export interface Question extends VetoOptions, Authority {
  number: number;
  rule: string;
  reason: string;
  deadline: number;
  /** Who has approved so far. */
  approvedBy?: readonly string[] | undefined;
  /** How many texts the conversation had. The hooks judged by those, so no summary takes them away meanwhile. */
  heard?: number;
}

/** Somebody who answers, as the application knows them. */
export interface Person {
  by: string;
  roles?: readonly string[] | undefined;
}

/** What became of a write whose outcome came later. An `error` means that nothing happened. */
export type LateOutcome = { result: Json } | { error: string };

export type ApprovalAnswer =
  /** `with` are those who approved the same request before. */
  | ({ outcome: 'approved'; args?: Json; with?: readonly string[] | undefined } & Person)
  | ({ outcome: 'denied'; reason?: string | undefined } & Person)
  | { outcome: 'expired' };

/** What a call wants from a shared budget. */
export interface Claim extends VetoOptions {
  rule: string;
  key: string;
  amount: number;
  max: number;
  windowMs: number;
  /** The longest time from the receipt's `at` until the call can no longer act. The hold counts that much longer. */
  actsWithinMs?: number | undefined;
  /** Set where `amount` is an estimate, to be corrected later: the part of it that is certain, and so has to fit. */
  needs?: number | undefined;
  waitMs?: never;
}

/** What a call wants of a lock. A ledger keeps it as a budget of 1, which the call waits for. */
export interface LockTerms extends VetoOptions {
  rule: string;
  key: string;
  /** How long the call waits for its turn. */
  waitMs: number;
  /** The lease: how long the lock outlasts a run that is gone. */
  actsWithinMs: number;
  amount: 1;
  max: 1;
  windowMs: 1;
  needs?: never;
}

/** What a ledger can be asked for. */
export type Terms = Claim | LockTerms;

/**
 * A ledger's answer to a claim. `used` is what others held at that time. `unknown` is the write that keeps a lock.
 * A refusal's `retryAt` is when its amount will fit, in epoch milliseconds, if nothing is taken or given back meanwhile.
 */
export type Receipt =
  | { outcome: 'granted' | 'refused'; used: number; at: number; unknown?: string; retryAt?: number }
  | { outcome: 'unanswered'; error: string };

export type Ended = 'no_tool_calls' | 'vetoed' | 'turns_exhausted' | 'truncated' | 'model_refused' | 'history_full';
export type FailureType = 'ModelError' | 'HookError' | 'InvalidInput';

/** A token budget's veto, which may pass. `at` is when, if that is known. An `unheard` message was still being screened. */
export interface Retry {
  at?: number | undefined;
  unheard?: true;
}

export type Ending =
  | { ended: Ended | 'cancelled'; reason?: string; retry?: Retry }
  | { ended: 'failed'; error: FailureType; reason: string };

/** How a run, an exchange or a task ended. Only an exchange can be left `waiting`, or be `interrupted`. */
export type ScopeOutcome =
  | Ending
  | { ended: 'waiting' | 'interrupted'; reason: string }
  /** `object` is the typed form of `text`, for an agent that has one. */
  | { ended: 'answered'; text: string; object?: Json };

/** `call` is always a position in the run's list of calls. */
type About<Type, Fields> = { type: Type; call: number } & Fields;

/**
 * Added on reading, to a fact that a release before format 3 stored, whose run must replay as it went. Its approval
 * does not outlast an interrupt, its notice quotes the arguments as judged, its resolution is not told to the model, and
 * its failed exchange loses the files of its message.
 */
type Older = { older?: true };

export type Replied = { type: 'replied'; ms: number } & Completion;
/** With `laterMs`, the write has only begun, and its outcome is to come within that time. */
export type Returned = About<'returned', { result: Json; laterMs?: number }>;
/** The number of the request that is answered, and the time at which the run got the answer. */
type Addressed = { request?: number; at?: number };

/** A sub-agent as it was defined when it was given a task. */
export interface Briefing {
  instructions: string;
  tools: readonly string[];
  model?: string | undefined;
  maxTurns?: number | undefined;
}

/** `text` is the message that takes the place of the old turns. With an `error`, they stay. */
export type Summary = { usage: Usage; model?: string | undefined } & ({ text: string } | { error: string });

/** After so many probes the provider took the one with this remedy. Null if it took none. */
export type Diagnosed = { type: 'diagnosed'; remedy: Remedy | null; probes: number; usage: Usage };

/** What a message changes in the run's settings: a user for a run that had none, or that user's new context. */
export type Sender = { user?: string; context?: Json };

/** What happened outside the workflow. */
export type Observation =
  /** An `unscreened` message joins the transcript only once the `prompt` hooks have passed it. */
  | ({ type: 'said'; text: string; attachments?: Attachment[]; id?: string; unscreened?: true; again?: true } & Sender)
  /** Another loop's model has made a call. `id` is the caller's, and `said` came before it there. */
  | ({ type: 'called'; id: string; tool: string; args: Json; said?: Utterance[] } & Sender)
  /** What was said there before a call that only repeated an earlier one. */
  | { type: 'overheard'; said: Utterance[] }
  /** The latest message was sent again after its exchange failed. A new exchange goes on from the transcript. */
  | { type: 'retried'; id: string }
  /** What was said elsewhere, before the conversation began. */
  | { type: 'recalled'; messages: Utterance[] }
  /** The nth interrupt of a conversation. */
  | { type: 'interrupted'; number: number }
  /** A message came while the call waited for approval. `answer` tells the model, and the request stays open. */
  | About<'deferred', Older & { answer: string }>
  | Replied
  | Returned
  /** `message` is for the model, and `error` for the trace alone. */
  | About<'threw', { status: 'failed' | 'unknown'; message: string | null; error: string }>
  /** After an edit, `postscript` tells the model of it, and `known` is all that the model may read of the arguments. */
  | About<'answered', Older & Addressed & { answer: ApprovalAnswer; postscript?: string; known?: Json }>
  /** An approval that leaves its request open, because more people must give theirs. */
  | About<'endorsed', Required<Addressed> & Person>
  | About<'completed', { outcome: LateOutcome }>
  /** An outcome that was to come later has not, so the call is lost. */
  | About<'overdue', { error: string }>
  /** The run gave up a request to a model. No reply says what it cost, so `usage` is an estimate, for budgets alone. */
  | { type: 'abandoned'; usage: Usage }
  | About<'reserved', { receipt: Receipt }>
  | About<'released', { error?: string }>
  | About<'confirmed', object>
  | About<'locked', { receipt: Receipt }>
  | About<'unlocked', object>
  /**
   * The call did not begin while its clearance was fresh, or was `paused`. It gives back what it holds, and is judged
   * again. `tried` means that only a retry was held back, so an earlier attempt may have acted.
   */
  | About<'lapsed', { reason: string; paused?: true; tried?: true }>
  /** The tool's `reconcile` function found that an unknown call did happen. */
  | About<'reconciled', { result: Json }>
  /** An unknown call was put on record for people to check, unless there is an `error`. */
  | About<'reported', { error?: string }>
  /** A person found that an unknown call did not happen, or that it `happened`. */
  | About<'resolved', Older & { by: string; happened?: true }>
  | About<'resumed', object>
  | Found
  /** The provider refused the transcript as too long, or showed that by cutting a reply short, which cost `usage`. */
  | { type: 'overflowed'; reason: string; usage?: Usage }
  /** The provider refused a request for something that may be in its messages. */
  | { type: 'rejected'; reason: string }
  | Diagnosed
  /** A model was asked to summarise the transcript in use, all but its last `keep` sections. */
  | ({ type: 'compacted'; keep: number } & Summary)
  /** The first fact of an execution that goes on from an earlier one. */
  | { type: 'continued' }
  /** One receipt for each claim of the latest `metered`. */
  | { type: 'spent'; receipts: Receipt[] };

type Judged = { hooks: HookRecord[] };

/** Set if the `mask` hooks change the fact's `args`. */
type Masked = { masked?: Json };

/** `at` is the clock that the hooks saw. `pinned` is the proposal with its defaults, which may differ each time. */
type Begun = { at: number; pinned?: Json };

/** What the agent's code decided. */
export type Decision =
  | { type: 'started'; format: number; settings: Settings }
  /** `recalled` marks the verdict on a message from before the conversation. */
  | ({ type: 'screened'; accepted: boolean; text?: string; recalled?: true } & Judged)
  | ({ type: 'wanted'; lookup: Lookup } & Begun)
  /**
   * What the tokens used since the last such fact cost each shared budget. With `stage: 'hold'` it is what the next
   * request may cost instead, and the `'correct'` that follows takes the place of that hold.
   */
  | ({ type: 'metered'; claims: Claim[]; stage?: 'hold' | 'correct' } & Judged)
  /**
   * `objection` tells the model why a reply with no calls was vetoed. `masked` is by the position of each call.
   * `omissions` set aside what the model refused to reply to.
   */
  | ({
      type: 'reviewed';
      accepted: boolean;
      text?: string;
      objection?: string;
      masked?: Record<number, Json>;
      omissions?: Omission[];
    } & Judged)
  /** The calls that are in no transcript any more lose each argument that is larger than this. */
  | { type: 'abridged'; fieldBytes: number }
  | About<
      'refused',
      Older & Judged & Masked & { status: 'vetoed' | 'invalid' | 'skipped'; args?: Json; answer: string }
    >
  | About<'asked', Judged & Masked & Begun & { args: Json; question: Question }>
  | About<'locking', Judged & Masked & Begun & { args: Json; locks: LockTerms[] }>
  | About<'cleared', Judged & Masked & Begun & { args: Json; plan: Plan; claims?: Claim[]; approvedBy?: string[] }>
  /** The call needs no approval as things stand, so it is judged once the requests before it have been answered. */
  | About<'postponed', object>
  /** The outcome may come until `deadline`. In a conversation, `answer` tells the model so, and the run goes on. */
  | About<'promised', { deadline: number; answer?: string }>
  /** With no `answer` the model reads the result, so an untouched result is not stored twice. */
  | About<'settled', Older & Judged & { replaced?: { result: Json }; withheld?: true; answer?: string }>
  /** The call is the agent's typed answer, and `object` is that answer as the `reply` hooks left it. */
  | About<'concluded', Judged & { object: Json; answer: string }>
  /** The call hands its task to a sub-agent, whose transcript is the one in use until `handedBack`. */
  | About<'delegated', Briefing & { task: string }>
  /** `answer` is what the main agent reads of how its sub-agent ended. The `summarised` calls lose their results. */
  | About<'handedBack', { ended: Ending['ended'] | 'interrupted'; answer: string; summarised?: number[] }>
  /** An ending with `exchange` leaves a conversation open, and one with `delegation` ends only a sub-agent's task. */
  | ({ type: 'closing'; ending: Ending; exchange?: true; delegation?: true } & Older);

export type Fact = Observation | Decision;
export type FactOf<Type extends Fact['type']> = Extract<Fact, { type: Type }>;

/** Each thing that the loop can do next, with what it needs for that. */
interface Steps {
  /** With `preview`, no hook needs to see the reply's text before the user does. */
  model: { preview?: true };
  /** Finds out what a refused request must do without. */
  diagnose: object;
  /** With `neededFor`, the model's window or the run's history is full, so the old turns go even with no summary. */
  compact: { keep: number; model?: string | undefined; neededFor?: 'window' | 'history' };
  /** Continues as a new execution, unless a cancel or an interrupt has come since this was decided. */
  rollover: object;
  /** With `beginWithinMs`, a call that no worker takes in that time, or before a cancel, is withdrawn. */
  dispatch: { calls: number[]; beginWithinMs?: number };
  /** Waits on all the calls in hand, of which this is the first to wait. With `yields`, a message ends a sub-agent's wait too. */
  ask: { call: number; question: Question; yields?: true };
  /** The same wait, where only outcomes are to come. */
  awaitOutcome: { call: number };
  reserve: { call: number; claim: Claim };
  release: { call: number; claims: Claim[] };
  /** Tells the ledgers that the call is over, or will be `withinMs`, so that the windows of its holds begin then. */
  confirm: { call: number; claims: Claim[]; withinMs?: number };
  lock: { call: number; claim: LockTerms };
  unlock: { call: number; claims: LockTerms[] };
  /** Waits until a worker has room for a call that has lapsed, and its tool is not paused. */
  awaitResume: { call: number };
  /** Looks up the outcome of an unknown call, and failing that puts the call on record. */
  report: { call: number };
  lookup: object;
  spend: object;
  /** With `still`, the run was idle already, and has only noted an approval. */
  idle: { ms: number; still?: true };
  /** The entry is full. Deciding goes on in a new workflow task, whose size has a limit too. */
  yield: object;
  end: { ending: Ending };
}

export type StepName = keyof Steps;
export type Step<Name extends StepName = StepName> = { [N in Name]: { step: N } & Steps[N] }[Name];

/** One journal entry: what was learned and decided since the last, and the step that follows. */
export interface Entry {
  /** The lowest format that can express this entry. Absent for format 1. */
  format?: number;
  at: number;
  /** How many facts this execution had taken in before these. Absent in entries that formats 1 and 2 wrote. */
  seen?: number;
  facts: Fact[];
  next: Step;
}

export const hooksIn = (entry: Entry): HookRecord[] =>
  entry.facts.flatMap((fact) => ('hooks' in fact ? fact.hooks : []));

/** These are in history already, as the results of activities, so the journal leaves them out. */
export const isActivityResult = (fact: Fact): fact is Replied | Returned =>
  fact.type === 'replied' || fact.type === 'returned';

/** Narrows a fact or a step by its name, so that a reader can list what it passes over and switch on the rest. */
export const isFact = <const Type extends Fact['type']>(fact: Fact, types: readonly Type[]): fact is FactOf<Type> =>
  types.some((type) => type === fact.type);

export const isStep = <const Name extends StepName>(
  next: Step,
  names: readonly Name[],
): next is Extract<Step, { step: Name }> => names.some((name) => name === next.step);

/** What reaches a run from outside about a call that waits. The run takes each in when it can. */
export type Arrival = FactOf<'answered' | 'endorsed' | 'completed' | 'overdue'>;

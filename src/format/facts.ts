// The stored format. Open runs replay these shapes and old histories are traced from them, so a
// field may be added, but none may be removed or change its meaning.
import type { Effect, HookPoint } from '../api/hook.js';
import type { OnVeto, VetoOptions } from '../api/verdicts.js';
import type { Json } from '../basics/json.js';
import type { Completion, DeclaredTool } from './messages.js';

export const FORMAT = 1;

/** What the first entry pins for the whole run. */
export interface Settings {
  instructions: string;
  tools: readonly DeclaredTool[];
  context: Json;
  maxTurns: number;
  model?: string | undefined;
  onVeto?: OnVeto | undefined;
  idleMs?: number | undefined;
  startedAt: number;
}

/** What one hook said. All three are null when it allowed in silence. */
export interface HookRecord {
  when: HookPoint;
  by: string;
  note: string | null;
  veto: string | null;
  replacement: Json;
}

export interface Plan {
  effect: Effect;
  timeoutMs: number;
  attempts: number;
  local: boolean;
}

/** A hook's request for approval. Requests are numbered from 1 within their run. */
export interface Question extends VetoOptions {
  number: number;
  rule: string;
  reason: string;
  deadline: number;
}

export type Answer =
  | { outcome: 'approved'; by: string; args?: Json }
  | { outcome: 'denied'; by: string; reason?: string | undefined }
  | { outcome: 'expired' };

/** What a call wants from a shared budget. */
export interface Claim extends VetoOptions {
  rule: string;
  key: string;
  amount: number;
  max: number;
  windowMs: number;
}

/** A ledger's answer to a claim. `used` is what others held at that time. */
export type Receipt =
  { outcome: 'granted' | 'refused'; used: number; at: number } | { outcome: 'unanswered'; error: string };

export type Ended = 'no_tool_calls' | 'vetoed' | 'turns_exhausted' | 'truncated' | 'model_refused' | 'history_full';
export type FailureType = 'ModelError' | 'HookError' | 'InvalidInput';

export type Ending =
  { ended: Ended | 'cancelled'; reason?: string } | { ended: 'failed'; error: FailureType; reason: string };

/** `call` is always a position in the run's list of calls. */
type About<Type, Fields> = { type: Type; call: number } & Fields;

export type Replied = { type: 'replied'; ms: number } & Completion;
export type Returned = About<'returned', { result: Json }>;

/** What happened outside the workflow. */
export type Observation =
  | { type: 'said'; text: string }
  | Replied
  | Returned
  /** `message` is for the model, and `error` for the trace alone. */
  | About<'threw', { status: 'failed' | 'unknown'; message: string | null; error: string }>
  /** `postscript` tells the model of an edit. */
  | About<'answered', { answer: Answer; postscript?: string }>
  | About<'reserved', { receipt: Receipt }>
  | About<'released', { error?: string }>;

type Judged = { hooks: HookRecord[] };

/** What the agent's code decided. */
export type Decision =
  | { type: 'started'; format: number; settings: Settings }
  /** `objection` tells the model why a reply with no calls was vetoed. */
  | ({ type: 'reviewed'; accepted: boolean; text?: string; objection?: string } & Judged)
  | About<'refused', Judged & { status: 'vetoed' | 'invalid' | 'skipped'; args?: Json; answer: string }>
  | About<'asked', Judged & { args: Json; question: Question }>
  | About<'cleared', Judged & { args: Json; plan: Plan; claims?: Claim[] }>
  /** With no `answer` the model reads the result, so an untouched result is not stored twice. */
  | About<'settled', Judged & { replaced?: { result: Json }; withheld?: true; answer?: string }>
  | { type: 'closing'; ending: Ending };

export type Fact = Observation | Decision;

/** What the workflow does next. */
export type Step =
  | { step: 'model' }
  | { step: 'dispatch'; calls: number[] }
  | { step: 'ask'; call: number; question: Question }
  | { step: 'reserve'; call: number; claim: Claim }
  | { step: 'release'; call: number; claims: Claim[] }
  | { step: 'idle'; ms: number }
  /** The entry is full. Deciding goes on in a new workflow task, whose size has a limit too. */
  | { step: 'pause' }
  | { step: 'end'; ending: Ending };

/** One journal entry: what was learned and decided since the last, and the step that follows. */
export interface Entry {
  at: number;
  facts: Fact[];
  next: Step;
}

/** These are in history already, as the results of activities, so the journal leaves them out. */
export const isActivityResult = (fact: Fact): fact is Replied | Returned =>
  fact.type === 'replied' || fact.type === 'returned';

export const closing = (ending: Ending): Fact => ({ type: 'closing', ending });

// What a run hands to its next execution, which needs nothing else to go on. Every field here is stored: one may be
// added, but none may be removed or change its meaning. It must fit in one payload, so no text is in it twice.

import type { Json } from '../basics/json.js';
import type {
  ApprovalAnswer,
  Arrival,
  Briefing,
  Claim,
  Fact,
  FactOf,
  LockTerms,
  Question,
  Receipt,
  ScopeOutcome,
  Settings,
} from './facts.js';
import type { Finding, Lookup } from './lookups.js';
import type { Message } from './messages.js';
import type { HookPoint, Plan, Usage, Utterance } from './terms.js';

export interface Handover {
  format: number;
  record: HandedRecord;
  inbox: {
    /** The messages that the run has taken and not yet read. */
    waiting: Fact[];
    /** For each message so far, the hash of its id, or else the empty string. */
    ids: string[];
    /** The latest exchanges' results, as callers get them. */
    results: [exchange: number, result: object][];
    /** As the caller gave it. */
    context?: unknown;
    user?: string | undefined;
  };
  /** The answers and outcomes that the loop has not taken in yet. */
  arrivals?: Arrival[];
  resolutions: FactOf<'resolved'>[];
  gate?: HandedGate | undefined;
  /** How many reads hooks have asked for. */
  reads: number;
}

export interface HandedRecord {
  settings: Settings;
  execution: { number: number };
  turn: number;
  questions: number;
  endorsements?: number;
  interrupts: number;
  revisions: number;
  usage: Usage;
  metering: {
    unbooked: Usage;
    offset: Usage;
    longestReply: number;
    number: number;
    held?: { number: number; claims: readonly Claim[] } | undefined;
  };
  exchange: HandedScope & { number: number };
  task: (HandedScope & Omit<Briefing, 'instructions'> & { call: number; transcript: HandedTranscript }) | null;
  transcript: HandedTranscript;
  /** A message that was summarised away is its role alone. */
  conversation: (Utterance['role'] | [role: Utterance['role'], text: Body])[];
  shapes: CallShape[];
  calls: (HandedFinishedCall | HandedOpenCall)[];
  /** The positions of the calls that are still to be dealt with, and of those that settle later. */
  inHand: readonly number[];
  later: readonly number[];
  /** The models' answers that a waiting call was judged on. */
  lookups: readonly (Lookup & { at: number | null; finding?: Finding })[];
  distinctVetoes: { tool: string | null; when: HookPoint; by: string; reason: string }[];
  vetoes: number[];
}

export interface HandedScope {
  afterTurn: number;
  afterCalls: number;
  afterVetoes: number;
  outcome: ScopeOutcome | null;
}

export interface HandedTranscript {
  messages: readonly Message[];
  revision: number;
  sections: readonly { message: number; calls: number; said: number; kind: 'prompt' | 'reply' | 'unread' }[];
  counted: { tokens: number; messages: number };
  tokensLeft: number | null;
  /** Set while a sub-agent works on one of the last reply's calls: the results so far, and the notices that wait. */
  owed: { results: readonly { call: number; id: string; content: string | null }[]; notices: readonly string[] } | null;
}

/** A value, or the position of the main agent's message that has it as its text or as its JSON. */
export type Body = { value: Json } | { text: number } | { json: number };

/** What many finished calls have in common. */
export interface CallShape {
  tool: string;
  kind: 'tool' | 'answer' | 'delegation';
  status: 'done' | 'failed' | 'vetoed' | 'invalid' | 'skipped';
  withheld: boolean;
  summarised?: true | undefined;
  plan?: Plan | undefined;
  approvedBy?: readonly string[] | undefined;
  /** The arguments that were too large to keep. */
  dropped?: readonly string[] | 'all' | undefined;
}

/** `known` is what the model may read of `args`, if that is less. `notice` is how it was told of a late outcome. */
export type HandedFinishedCall = [shape: number, args: Json, result?: Body | null, known?: Body | null, notice?: Body];

export type HandedOpenCall = {
  turn: number;
  id: string;
  publicId: string;
  tool: string;
  kind: CallShape['kind'];
  args: Json;
  masked?: Json | undefined;
  /** Left out if it is the same as `args`. */
  known?: Json | undefined;
  postscript?: string | undefined;
  plan?: Plan | undefined;
  approvedBy?: readonly string[] | undefined;
  clearings: number;
  lockings: number;
} & (
  | { phase: 'delegated' }
  | { phase: 'judging'; trial: HandedTrial }
  | { phase: 'waiting'; trial: HandedTrial; question: Question }
  | ({ phase: 'promised'; trial: HandedTrial; deadline: number } & HandedHolds)
  | ({
      phase: 'unknown';
      trial: HandedTrial;
      error: string;
      result: Json;
      withheld: boolean;
      summarised?: true | undefined;
    } & HandedHolds)
);

interface HandedHolds {
  holds: { claims: readonly Claim[]; receipts: readonly Receipt[] };
  locks: { claims: readonly LockTerms[]; receipts: readonly Receipt[] };
}

export interface HandedTrial {
  /** Each is left out if it is the same as the call's `args`. */
  written?: Json | undefined;
  proposed?: Json | undefined;
  pinned?: Json | undefined;
  malformed?: string | undefined;
  askedAt?: number | undefined;
  judgedAt: number;
  approvals: readonly { question: Question; answer: ApprovalAnswer; args: Json; timeoutMs: number }[];
  lapses: number;
  stage?: 'postponed' | 'promised' | undefined;
}

/** What a gated run knows of its calls beside the record. All texts are hashes. */
export interface HandedGate {
  /** Each call id, with the position of its call. */
  ids: [id: string, position: number][];
  /** By position, the tool and the arguments as the caller gave them. */
  contents: string[];
  /** The calls whose outcome nobody has been given, and whether a caller has gone away without it. */
  untold: [position: number, isOwed: boolean][];
}

// The names and payloads that workflows, activities and clients share. They are part of the stored format.

import type { Effect } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import type { ApprovalRequest } from '../core/approval.js';
import type { Claim, Ending, Entry } from './facts.js';
import type { DeclaredTool, Message } from './messages.js';

/** A tool's activity has the tool's name, which can hold no colon. */
export const ACTIVITY = {
  journal: 'loop-veto:journal',
  model: 'loop-veto:model',
  notify: 'loop-veto:notify',
  reserve: 'loop-veto:reserve',
  release: 'loop-veto:release',
} as const;

export const UPDATE = { send: 'send', approve: 'approve', deny: 'deny', book: 'book' } as const;
export const TRANSCRIPT_QUERY = 'transcript';
export const LEDGER_WORKFLOW = 'loopVetoLedger';
export const ENDING_ATTRIBUTE = 'LoopVetoEnding';
export const MEMO = 'loopVeto';

/** The types of a tool activity's failure: nothing happened, or something may have. */
export const TOOL_FAILURE = { refused: 'ToolError', crashed: 'ToolCrash' } as const;

/** The type of the failure that a refused update gets. */
export const REFUSAL = 'Refused';

export const MODEL_ATTEMPTS = 12;

/** Marks a workflow as a run, and lets lists work on a namespace with no search attribute. */
export interface RunMemo {
  ended?: Ending['ended'];
  waiting?: ApprovalRequest;
}

/** `searchable` is the worker's word that the namespace has the search attribute. */
export type StoredEntry = Entry & { searchable?: boolean };

/** What a model call is made from: first the declared tools, then each message. */
export type TranscriptItem = { tools: readonly DeclaredTool[] } | Message;

export interface ModelInput {
  turn: number;
  model?: string | undefined;
  /** The number of items in the transcript. */
  length: number;
  /** Its last items: those that are new since the turn before, unless they are large. */
  fresh: TranscriptItem[];
}

/** Asks for items `from` up to `to` as JSON lines, less the first `skip` characters. */
export interface PageRequest {
  from: number;
  to: number;
  skip: number;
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

export interface ToolInput extends CallIdentity {
  effect: Effect;
  timeoutMs: number;
  context: Json;
}

export interface ClaimInput extends CallIdentity {
  claim: Claim;
}

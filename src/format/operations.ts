// What is stored and sent about unknown writes and pauses.

import type { Json } from '../basics/json.js';
import type { Claim, LateOutcome, LockTerms } from './facts.js';
import type { CallIdentity } from './protocol.js';
import type { Owner } from './terms.js';

/** A write that may or may not have happened. */
export interface UnknownWrite extends Owner {
  /** What `resolve` takes: the run's id, `@`, and the start of the key. */
  id: string;
  run: string;
  agent: string;
  tool: string;
  args: Json;
  /** The key that the tool was given. */
  idempotencyKey: string;
  /** When the outcome was lost, in ISO 8601. */
  at: string;
  error: string;
  /** The run's context. Like `user` and `tenant`, it is absent from a record that an earlier release made. */
  context?: Json;
}

/** What a person found out about an unknown write. */
export interface Resolution {
  happened: boolean;
  /** A label for the record, not an identity that is checked. */
  by: string;
  /** ISO 8601. */
  at: string;
}

/** While this stands, no write of the agent begins, or none of the one tool. */
export interface Pause {
  agent: string;
  /** Null if the whole agent is paused. */
  tool: string | null;
  by: string;
  /** ISO 8601. */
  at: string;
  /** Set if the pause's record cannot be decoded, to the reason. It holds all the same, but `by` is not known. */
  unreadable?: string;
}

/** That somebody's runs were erased. It does not say whose. */
export interface Erasure {
  by: string;
  /** ISO 8601. */
  at: string;
  of: 'user' | 'tenant';
  runs: number;
  records: number;
}

/** All that is needed to report an unknown call, and to free its holds once its run is gone. */
export interface LostCall extends CallIdentity, Owner {
  context?: Json;
  tool: string;
  at: number;
  error: string;
  clearing: number;
  claims: Claim[];
  /** The locks that the call keeps, and which of its turns at them this is. Absent before format 3. */
  locks?: { claims: readonly LockTerms[]; clearing: number };
}

/** A call's arguments are stored once, in `write`. */
export interface StoredUnknown extends Pick<LostCall, 'firstRunId' | 'call' | 'clearing' | 'claims' | 'locks'> {
  write: UnknownWrite;
}

/** Tells an open run that a call did not happen. `firstRunId` keeps it from the other runs of a cron schedule. */
export const RESOLVED_SIGNAL = 'resolved';
export type ResolvedSignal = Pick<CallIdentity, 'firstRunId' | 'call'> & { by: string };
/** The same for a call that did happen. It has a name of its own, since an earlier release would take it for the opposite. */
export const HAPPENED_SIGNAL = 'happened';

/** Gives an open run the outcome of a write that was to come later. */
export const COMPLETED_SIGNAL = 'completed';
export type CompletedSignal = Pick<CallIdentity, 'firstRunId' | 'call'> & { outcome: LateOutcome };
/** Who resolves an unknown write whose outcome came after all. */
export const COMPLETER = 'complete()';

// The words that the stored format and the public API share.
import type { Json } from '../basics/json.js';

/** What repeating a call would do, which decides whether it may be tried again. */
export type Effect = 'write' | 'idempotent' | 'read';

export type HookPoint = 'prompt' | 'pre' | 'post' | 'reply';

/** Tokens. `cached` is a part of `input`, and `reasoning` a part of `output`. */
export interface Usage {
  readonly input: number;
  readonly output: number;
  readonly cached: number;
  readonly reasoning: number;
}

/** `'stop'` ends the run at a veto. `'continue'` lets the model read the refusal and go on. */
export type OnVeto = 'stop' | 'continue';

export interface VetoOptions {
  /** Wins over the run's setting and the agent's. */
  onVeto?: OnVeto | undefined;
}

/** Something that the user or the agent said, as the hooks left it. */
export interface Utterance {
  readonly role: 'user' | 'assistant';
  readonly text: string;
  /** Set once the message has been summarised away. A hook that then reads `text` cannot check its rule. */
  readonly summarised?: true;
}

/** For whom a run acts. */
export interface Owner {
  user?: string | undefined;
  tenant?: string | undefined;
}

/** Who may approve a call. */
export interface Authority {
  /** The run's user, or whoever else has one of these roles. Absent, anybody but the run's user may. */
  from?: 'user' | readonly string[] | undefined;
  /** How many different people must. Absent for 1. */
  count?: number | undefined;
}

/** How a request for approval ended. `by` is null if no person ended it. */
export interface ClosedRequest {
  request: ApprovalRequest;
  outcome: 'approved' | 'denied' | 'expired' | 'withdrawn';
  by: string | null;
}

/** A call that waits for a person. */
export interface ApprovalRequest extends Authority, Owner {
  /** Names this request and no other: the run's id, `#`, and a number. */
  id: string;
  run: string;
  tool: string;
  args: Json;
  /** The hook that asks. */
  rule: string;
  reason: string;
  /** ISO 8601. */
  deadline: string;
  /** The run's context. Like `lastMessage`, it is absent from a request that release 0.1 made. */
  context?: Json;
  /** The start of the user's last message, as the `prompt` hooks left it. */
  lastMessage?: string;
  /** The number of that message. Give it back as an approval's `seen`. */
  message?: number;
  /** Who has approved so far, where that is not yet enough. */
  approvedBy?: readonly string[] | undefined;
}

export interface Plan {
  effect: Effect;
  timeoutMs: number;
  attempts: number;
  local: boolean;
}

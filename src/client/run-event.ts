// The events that somebody who watches a run is given.
import type { CallStatus, VetoRecord } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import type { ChatResult, RunError, RunResult } from '../core/result.js';
import type { ApprovalAnswer } from '../format/facts.js';
import type { Attachment } from '../format/messages.js';
import type { ApprovalRequest } from '../format/terms.js';

/** Set if `mask` hooks change a call's `args`: the form to show a user. */
type Masked = { masked?: Json };

/** Something that has just happened in a run. */
export type RunEvent =
  /** The model replied, asking for these tools. `subagent` names the sub-agent whose turn it was, if any. */
  | { type: 'turn'; turn: number; tools: string[]; subagent?: string }
  | ({ type: 'veto' } & VetoRecord)
  /** A call is over. `id` is the call's own within its run, and `result` is what the model reads. */
  | ({ type: 'call'; id: string; tool: string; args: Json; status: CallStatus; result: string } & Masked)
  /** `call` is the id of the call that waits. */
  | { type: 'approval'; call: string; request: ApprovalRequest }
  /** The model answered the nth user message, and the run waits for another. */
  | { type: 'answer'; exchange: number; result: RunResult }
  /** A workflow task failed and Temporal tries it again, or an operator has paused the workflow. */
  | { type: 'stalled'; cause: string }
  /** The last event. `exchange` is the number of user messages that the run read. */
  | { type: 'end'; exchange: number; outcome: RunResult | RunError };

/** The events that `follow` gives only with `detailed`. Together with the others they are enough to draw a chat. */
export type DetailEvent =
  /** The run has taken up the nth user message. Its text follows in `said`, unless a hook vetoes it or an earlier try had it. */
  | { type: 'message'; exchange: number; messageId: string | null; again?: true }
  /** A text has passed its hooks, and this is how they left it. A recalled one is from the chat's `history`. */
  | { type: 'said'; role: 'user' | 'assistant'; text: string; attachments: readonly Attachment[]; recalled: boolean }
  /** The model is being asked. Deltas of this turn come only if `preview` is true. */
  | { type: 'turn_started'; exchange: number; turn: number; preview: boolean }
  /** The `reply` hooks have judged a turn. If they accepted its text, `said` follows. */
  | { type: 'reviewed'; turn: number; accepted: boolean }
  /** The model has asked for a call, with `args` null if its reply was not accepted. A `call` event with this id ends it. */
  | ({ type: 'call_started'; id: string; tool: string; args: Json } & Masked)
  /** A request has got an answer. After `endorsed` it stays open, because more people must approve. */
  | {
      type: 'answer_taken';
      call: string;
      request: string;
      outcome: 'endorsed' | ApprovalAnswer['outcome'];
      by?: string;
    }
  /** A write has begun, and its outcome will come later: by `deadline`, in ISO 8601. */
  | { type: 'call_promised'; id: string; deadline: string }
  /** The run waits for a message. After an approval that came late, this comes again with the same number. */
  | { type: 'exchange'; exchange: number; outcome: ChatResult | RunError };

const DETAILS = new Set([
  'message',
  'said',
  'turn_started',
  'reviewed',
  'call_started',
  'answer_taken',
  'call_promised',
  'exchange',
]);

export const isRunEvent = (event: RunEvent | DetailEvent): event is RunEvent => !DETAILS.has(event.type);

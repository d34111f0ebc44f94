import type { Json } from '../basics/json.js';
import type { ApprovalAnswer } from '../format/facts.js';
import type { Pause, StoredUnknown } from '../format/operations.js';
import type { StoredRecord } from '../history/records.js';
import { isOfText, vetoesIn } from './stops.js';
import type { CallTrace, StopTrace, Trace, TurnTrace } from './types.js';

/** What one person said to a request for approval. */
export interface AuditAnswer {
  by: string;
  /** ISO 8601. Null if the answer was given in an execution of the run that the audit did not read. */
  at: string | null;
  answer: 'approved' | 'denied';
  /** Set if the person edited the call: the arguments that they approved. */
  args?: Json;
  /** Set if the person said why they denied it. */
  reason?: string;
}

/**
 * One decision, or a `gap`: a part of the period that the audit cannot cover, with the `reason`.
 * A field that does not apply to it is null.
 */
export interface AuditRow {
  /** When it was decided, in ISO 8601. For a call, that is the last time it was judged before it ran or was refused. */
  time: string;
  /** A `message` or a `reply` is one that was vetoed, and `tokens` is a stop by a token budget. */
  kind: 'call' | 'message' | 'reply' | 'tokens' | 'pause' | 'resolution' | 'erasure' | 'gap';
  run: string | null;
  /** Null for an erasure, and for a gap that is not known to be one agent's. */
  agent: string | null;
  tool: string | null;
  /** As last judged, which is what the tool got if the call ran. */
  args: Json;
  /**
   * A call's own status, or `vetoed` for a message, a reply and tokens. A pause is `paused` or `resumed`, a resolution
   * `happened` or `not_happened`, and an erasure `erased`. A gap is `missing` if the history is past its retention or
   * was deleted during the export, and otherwise `unreadable`.
   */
  status:
    | CallTrace['status']
    | ('paused' | 'resumed' | 'happened' | 'not_happened' | 'erased' | 'missing' | 'unreadable');
  /** The hooks that vetoed it, or else those that asked for its approval, joined by "; ". So is `reason`. */
  rule: string | null;
  reason: string | null;
  /** Who approved, denied, paused, resumed, resolved or erased. */
  approver: string | null;
  idempotencyKey: string | null;
  /** For whom the run acted. */
  user: string | null;
  tenant: string | null;
  /** A call's arguments as the model wrote them, before any default, hook or approver changed them. */
  proposed: Json;
  /** Each person's answer about a call, oldest first. */
  answers: AuditAnswer[] | null;
}

/** A row with its fields in their fixed order, and null for each that is not given. */
export const auditRow = ({
  time,
  kind,
  status,
  ...given
}: Pick<AuditRow, 'time' | 'kind' | 'status'> & Partial<AuditRow>): AuditRow => ({
  ...{ time, kind, run: null, agent: null, tool: null, args: null, status, rule: null, reason: null, approver: null },
  ...{ idempotencyKey: null, user: null, tenant: null, proposed: null, answers: null },
  ...given,
});

const listed = (texts: string[]): string | null => [...new Set(texts)].join('; ') || null;

const causedBy = (causes: StopTrace['vetoes']) => ({
  rule: listed(causes.map(({ rule }) => rule)),
  reason: listed(causes.map(({ reason }) => reason)),
});

function answerAt(answer: ApprovalAnswer | null, at: string | null): AuditAnswer[] {
  if (!answer || answer.outcome === 'expired') return [];
  const edit = answer.outcome === 'approved' && answer.args !== undefined && { args: answer.args };
  const why = answer.outcome === 'denied' && answer.reason !== undefined && { reason: answer.reason };
  return [{ by: answer.by, at, answer: answer.outcome, ...edit, ...why }];
}

const answersAbout = ({ earlierAnswers = [], approvals }: CallTrace): AuditAnswer[] => [
  ...earlierAnswers.flatMap((answer) => answerAt(answer, null)),
  ...approvals.flatMap(({ endorsements, answer, answeredAt }) => [
    ...endorsements.flatMap(({ by, at }) => answerAt({ outcome: 'approved', by }, at)),
    ...answerAt(answer, answeredAt),
  ]),
];

function callRow(trace: Trace, turn: TurnTrace, call: CallTrace): AuditRow {
  const { id: run, agent, user, tenant } = trace;
  const { tool, args, status, idempotencyKey, approvals } = call;
  // The calls of a vetoed reply are refused with it, and no hook judges them.
  const vetoes = vetoesIn(status === 'vetoed' && call.hooks.length === 0 ? turn.hooks : call.hooks);
  const decided = call.decisions.findLast(({ decision }) => decision !== 'settled');
  const time = decided?.at ?? new Date(Date.parse(trace.startedAt) + call.startMs).toISOString();
  const answers = answersAbout(call);
  return auditRow({
    ...{ time, kind: 'call', run, agent, tool, args, status, ...causedBy(vetoes.length > 0 ? vetoes : approvals) },
    approver: listed(answers.map(({ by }) => by)),
    ...{ idempotencyKey, user, tenant, proposed: call.asked, answers },
  });
}

/** A typed answer is a reply, whose text stays out of the audit. */
const isTypedAnswer = ({ decisions, hooks }: CallTrace): boolean =>
  decisions.some(({ decision }) => decision === 'concluded') || vetoesIn(hooks.filter(isOfText)).length > 0;

/** A run's stops and then its calls. The row of a vetoed message or reply does not hold its text. */
export function runRows(trace: Trace): AuditRow[] {
  const { id: run, agent, user, tenant } = trace;
  return [
    ...trace.stops.map(({ at: time, kind, vetoes }) =>
      auditRow({ time, kind, run, agent, status: 'vetoed', ...causedBy(vetoes), user, tenant }),
    ),
    ...trace.turns.flatMap((turn) =>
      turn.calls.flatMap((call) => (isTypedAnswer(call) ? [] : callRow(trace, turn, call))),
    ),
  ];
}

/** A record that was terminated from outside has no second row, since its pause still stands. */
export function pauseRows({ value, closed }: StoredRecord<Pause, { by: string }>): AuditRow[] {
  const { at: time, agent, tool, by: approver } = value;
  const paused = auditRow({ time, kind: 'pause', agent, tool, status: 'paused', approver });
  if (!closed?.closing) return [paused];
  return [paused, { ...paused, time: closed.at, status: 'resumed', approver: closed.closing.by }];
}

export type Gap = Pick<AuditRow, 'run' | 'agent'> & { status: 'missing' | 'unreadable'; reason: string };

export const gapRow = (at: number, gap: Gap): AuditRow =>
  auditRow({ time: new Date(at).toISOString(), kind: 'gap', ...gap });

export function resolutionRows(record: StoredRecord<StoredUnknown, { by: string; happened: boolean }>): AuditRow[] {
  if (!record.closed?.closing) return [];
  const { run, agent, tool, args, idempotencyKey, user = null, tenant = null } = record.value.write;
  const { happened, by } = record.closed.closing;
  return [
    auditRow({
      ...{ time: record.closed.at, kind: 'resolution', run, agent, tool, args },
      ...{ status: happened ? 'happened' : 'not_happened', approver: by, idempotencyKey, user, tenant },
    }),
  ];
}

import type { Json } from '../basics/json.js';
import type { Pause, StoredUnknown } from '../format/operations.js';
import type { StoredRecord } from '../history/records.js';
import type { CallTrace, Trace } from './types.js';

/** What one person said to a request for approval. */
export interface AuditAnswer {
  by: string;
  /** ISO 8601. */
  at: string;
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

function answersTo({ endorsements, answer, answeredAt }: CallTrace['approvals'][number]): AuditAnswer[] {
  const partial = endorsements.map(({ by, at }): AuditAnswer => ({ by, at, answer: 'approved' }));
  if (!answer || !answeredAt || answer.outcome === 'expired') return partial;
  const edit = answer.outcome === 'approved' && answer.args !== undefined && { args: answer.args };
  const why = answer.outcome === 'denied' && answer.reason !== undefined && { reason: answer.reason };
  return [...partial, { by: answer.by, at: answeredAt, answer: answer.outcome, ...edit, ...why }];
}

export function callRows(trace: Trace): AuditRow[] {
  const { id: run, agent, user, tenant } = trace;
  const calls = trace.turns.flatMap((turn) => turn.calls);
  return calls
    .filter(({ decisions }) => !decisions.some(({ decision }) => decision === 'concluded'))
    .map((call) => {
      const { tool, args, status, idempotencyKey, approvals } = call;
      const vetoes = call.hooks.flatMap(({ by, veto }) => (veto === null ? [] : [{ rule: by, reason: veto }]));
      const causes = vetoes.length > 0 ? vetoes : approvals;
      const decided = call.decisions.findLast(({ decision }) => decision !== 'settled');
      const time = decided?.at ?? new Date(Date.parse(trace.startedAt) + call.startMs).toISOString();
      const answers = approvals.flatMap(answersTo);
      return auditRow({
        ...{ time, kind: 'call', run, agent, tool, args, status },
        rule: listed(causes.map(({ rule }) => rule)),
        reason: listed(causes.map(({ reason }) => reason)),
        approver: listed(answers.map(({ by }) => by)),
        ...{ idempotencyKey, user, tenant, proposed: call.asked, answers },
      });
    });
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

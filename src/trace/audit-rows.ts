import type { Json } from '../basics/json.js';
import type { Pause, StoredUnknown } from '../format/operations.js';
import type { StoredRecord } from '../history/records.js';
import type { CallTrace, Trace } from './types.js';

/**
 * One decision, or a `gap`: a part of the period that the audit cannot cover, with the `reason`.
 * A field that does not apply to it is null.
 */
export interface AuditRow {
  /** When it was decided, in ISO 8601. For a call, that is the last time it was judged before it ran or was refused. */
  time: string;
  kind: 'call' | 'pause' | 'resolution' | 'gap';
  run: string | null;
  /** Null only for a gap that is not known to be one agent's. */
  agent: string | null;
  tool: string | null;
  args: Json;
  status: CallTrace['status'] | 'paused' | 'resumed' | 'happened' | 'not_happened' | 'missing' | 'unreadable';
  /** The hooks that vetoed the call, or else those that asked for its approval, joined by "; ". So is `reason`. */
  rule: string | null;
  reason: string | null;
  /** Who approved, denied, paused, resumed or resolved. */
  approver: string | null;
  idempotencyKey: string | null;
}

const listed = (texts: string[]): string | null => [...new Set(texts)].join('; ') || null;

export function callRows(trace: Trace): AuditRow[] {
  const calls = trace.turns.flatMap((turn) => turn.calls);
  return calls
    .filter(({ decisions }) => !decisions.some(({ decision }) => decision === 'concluded'))
    .map((call): AuditRow => {
      const { tool, args, status, idempotencyKey, approvals } = call;
      const vetoes = call.hooks.flatMap(({ by, veto }) => (veto === null ? [] : [{ rule: by, reason: veto }]));
      const causes = vetoes.length > 0 ? vetoes : approvals;
      const decided = call.decisions.findLast(({ decision }) => decision !== 'settled');
      const time = decided?.at ?? new Date(Date.parse(trace.startedAt) + call.startMs).toISOString();
      return {
        ...{ time, kind: 'call', run: trace.id, agent: trace.agent, tool, args, status },
        rule: listed(causes.map(({ rule }) => rule)),
        reason: listed(causes.map(({ reason }) => reason)),
        approver: listed(
          approvals
            .flatMap(({ endorsements, answer }) => [...endorsements, ...(answer && 'by' in answer ? [answer] : [])])
            .map(({ by }) => by),
        ),
        idempotencyKey,
      };
    });
}

/** A record that was terminated from outside has no second row, since its pause still stands. */
export function pauseRows({ value, closed }: StoredRecord<Pause, { by: string }>): AuditRow[] {
  const paused: AuditRow = {
    ...{ time: value.at, kind: 'pause', run: null, agent: value.agent, tool: value.tool, args: null, status: 'paused' },
    ...{ rule: null, reason: null, approver: value.by, idempotencyKey: null },
  };
  if (!closed?.closing) return [paused];
  return [paused, { ...paused, time: closed.at, status: 'resumed', approver: closed.closing.by }];
}

export type Gap = Pick<AuditRow, 'run' | 'agent'> & { status: 'missing' | 'unreadable'; reason: string };

export const gapRow = (at: number, { run, agent, status, reason }: Gap): AuditRow => ({
  ...{ time: new Date(at).toISOString(), kind: 'gap', run, agent, tool: null, args: null, status },
  ...{ rule: null, reason, approver: null, idempotencyKey: null },
});

export function resolutionRows(record: StoredRecord<StoredUnknown, { by: string; happened: boolean }>): AuditRow[] {
  if (!record.closed?.closing) return [];
  const { run, agent, tool, args, idempotencyKey } = record.value.write;
  const { happened, by } = record.closed.closing;
  return [
    {
      ...{ time: record.closed.at, kind: 'resolution', run, agent, tool, args },
      ...{ status: happened ? 'happened' : 'not_happened', rule: null, reason: null, approver: by, idempotencyKey },
    },
  ];
}

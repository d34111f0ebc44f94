import type { Json } from '../basics/json.js';
import type { Pause, StoredUnknown } from '../format/operations.js';
import type { StoredRecord } from '../history/records.js';
import type { CallTrace, Trace } from './types.js';

/** One decision. A field that does not apply to it is null. */
export interface AuditRow {
  /** When it was decided, in ISO 8601. For a call, that is the last time it was judged before it ran or was refused. */
  time: string;
  kind: 'call' | 'pause' | 'resolution';
  run: string | null;
  agent: string;
  tool: string | null;
  args: Json;
  status: CallTrace['status'] | 'paused' | 'resumed' | 'happened' | 'not_happened';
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
        approver: listed(approvals.flatMap(({ answer }) => (answer && 'by' in answer ? [answer.by] : []))),
        idempotencyKey,
      };
    });
}

export function pauseRows(record: StoredRecord<Pause, { by: string }> | undefined): AuditRow[] {
  if (!record) return [];
  const { value, closed } = record;
  const paused: AuditRow = {
    ...{ time: value.at, kind: 'pause', run: null, agent: value.agent, tool: value.tool, args: null, status: 'paused' },
    ...{ rule: null, reason: null, approver: value.by, idempotencyKey: null },
  };
  if (!closed) return [paused];
  const reason = closed.closing ? null : "the pause's workflow was terminated in Temporal";
  return [
    paused,
    { ...paused, time: closed.at, status: 'resumed', reason, approver: closed.closing?.by ?? closed.identity },
  ];
}

export function resolutionRows(
  record: StoredRecord<StoredUnknown, { by: string; happened: boolean }> | undefined,
): AuditRow[] {
  if (!record?.closed?.closing) return [];
  const { run, agent, tool, args, idempotencyKey } = record.value.write;
  const { happened, by } = record.closed.closing;
  return [
    {
      ...{ time: record.closed.at, kind: 'resolution', run, agent, tool, args },
      ...{ status: happened ? 'happened' : 'not_happened', rule: null, reason: null, approver: by, idempotencyKey },
    },
  ];
}

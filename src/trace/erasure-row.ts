import type { Erasure } from '../format/operations.js';
import type { StoredRecord } from '../history/records.js';
import { type AuditRow, auditRow } from './audit-rows.js';
import { count } from './wording.js';

export function erasureRow({ value: { at, by, of, runs, records }, closed }: StoredRecord<Erasure, object>): AuditRow {
  const what = `${count(runs, 'run')} and ${count(records, 'record')} of a ${of}`;
  const reason = closed?.closing ? what : `${what}; this erasure is under way, or was cut off`;
  return auditRow({ time: at, kind: 'erasure', status: 'erased', approver: by, reason });
}

// What a refused request changes in the record.

import type { Diagnosed, FactOf } from '../../format/facts.js';
import type { Omission } from '../../format/remedies.js';
import type { RunRecord } from './record.js';
import { revised, transcriptInUse, withTranscript } from './record.js';
import { withUsage } from './usage.js';

export function withRefusal(record: RunRecord, fact: FactOf<'overflowed' | 'rejected'>): RunRecord {
  const usage = fact.type === 'overflowed' ? fact.usage : undefined;
  const count = (record.refusal?.count ?? 0) + 1;
  const refusal = {
    reason: fact.reason,
    isTooLong: fact.type === 'overflowed',
    usage,
    count,
    needs: 'remedy',
  } as const;
  return revised(usage ? withUsage(record, usage) : record, { refusal });
}

export function withDiagnosis(past: RunRecord, { remedy, usage }: Diagnosed): RunRecord {
  const record = withOmitted(withUsage(past, usage), remedy?.kind === 'omit' ? remedy.omissions : []);
  const needs = remedy?.kind === 'summarise' ? 'summary' : 'nothing';
  return revised(record, { refusal: record.refusal && { ...record.refusal, needs } });
}

/** Hooks lose a message that is set aside too, or a rule that shows the conversation to a model would be refused. */
export function withOmitted(record: RunRecord, omissions: readonly Omission[]): RunRecord {
  const { messages, sections } = transcriptInUse(record);
  const conversation = omissions.reduce((all, omission) => {
    const said = sections.find(({ message }) => message === omission.at)?.said ?? -1;
    const utterance = all[said];
    const isSpoken = !record.task && utterance && utterance.text === messages[omission.at]?.content;
    return isSpoken && omission.part === 'all' ? all.with(said, { ...utterance, text: omission.note }) : all;
  }, record.conversation);
  return withTranscript(revised(record, { conversation }), (each) => each.omitting(omissions, record.revisions + 1));
}

import { Context } from '@temporalio/activity';
import type { Entry } from '../format/facts.js';
import { ENDING_ATTRIBUTE, type StoredEntry } from '../format/protocol.js';
import { countDecisions } from './metrics.js';
import type { Transcripts } from './transcripts.js';

const RECHECK_MS = 60_000;
const CHECK_DEADLINE_MS = 2000;

/** Returns its argument, and tells a run that is ending whether it may set the search attribute. */
export function journalActivity(transcripts: Transcripts): (entry: Entry | null) => Promise<StoredEntry | null> {
  let checked: { at: number; searchable: Promise<boolean> } | undefined;
  return async (entry) => {
    if (entry) countDecisions(entry);
    if (entry?.next.step !== 'end') return entry;
    transcripts.forget();
    if (!checked || Date.now() - checked.at > RECHECK_MS) checked = { at: Date.now(), searchable: hasAttribute() };
    return { ...entry, searchable: await checked.searchable };
  };
}

/** Asks by using it, since listing attributes takes an operator's rights. Only a keyword takes this filter. */
function hasAttribute(): Promise<boolean> {
  const { client } = Context.current();
  const query = `${ENDING_ATTRIBUTE} STARTS_WITH 'none'`;
  return client
    .withDeadline(Date.now() + CHECK_DEADLINE_MS, () => client.workflow.count(query))
    .then(
      () => true,
      () => false,
    );
}

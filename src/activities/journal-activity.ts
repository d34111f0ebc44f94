import { Context } from '@temporalio/activity';
import { ATTRIBUTE, type Shortcut, type StoredEntry } from '../format/protocol.js';
import type { LedgerShortcuts } from './ledger-shortcut.js';
import { countDecisions } from './metrics.js';
import type { ModelCallsInFlight } from './model-calls.js';
import type { TranscriptCache } from './transcript-cache.js';

const RECHECK_MS = 60_000;
const CHECK_DEADLINE_MS = 2000;

/**
 * Returns its entry, with two additions: what came of a shortcut to a ledger, and for a run that is ending or has new
 * labels, which search attributes it may set.
 */
export function journalActivity(
  transcripts: TranscriptCache,
  modelCalls: ModelCallsInFlight,
  shortcuts: LedgerShortcuts,
): (entry: StoredEntry | null, shortcut?: Shortcut | null) => Promise<StoredEntry | null> {
  let checked: { at: number; found: ReturnType<typeof findAttributes> } | undefined;
  return async (decided, shortcut) => {
    if (!decided) return null;
    modelCalls.runWentOn();
    countDecisions(decided);
    const entry = await shortcuts.take(decided, shortcut);
    const { step } = entry.next;
    if (step === 'end' || step === 'rollover') transcripts.forget();
    if (step !== 'end' && !entry.labels) return entry;
    if (!checked || Date.now() - checked.at > RECHECK_MS) checked = { at: Date.now(), found: findAttributes() };
    return { ...entry, ...(await checked.found) };
  };
}

async function findAttributes(): Promise<Pick<StoredEntry, 'searchable' | 'attributes'>> {
  const labels = ['waiting', 'vetoed'] as const;
  const [searchable, ...has] = await Promise.all((['ending', ...labels] as const).map(hasAttribute));
  return { searchable, attributes: labels.filter((_, index) => has[index]) };
}

/** Asks by using it, since listing attributes takes an operator's rights. Only a keyword takes this filter. */
function hasAttribute(name: keyof typeof ATTRIBUTE): Promise<boolean> {
  const { client } = Context.current();
  const query = `${ATTRIBUTE[name]} STARTS_WITH 'none'`;
  return client
    .withDeadline(Date.now() + CHECK_DEADLINE_MS, () => client.workflow.count(query))
    .then(
      () => true,
      () => false,
    );
}

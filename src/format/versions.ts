// Which format an entry needs, and how entries of every format are read.

import { UsageError } from '../basics/errors.js';
import type { Entry, Fact, HookRecord, Settings, Step, StepName, VerdictName } from './facts.js';
import { isFact } from './facts.js';
import type { StoredEntry } from './protocol.js';

/** The newest format that this release reads and writes. */
export const FORMAT = 3;

/** The format in which each kind of fact, and each kind of step, first appears. */
const FACT_FORMATS: Record<Fact['type'], number> = {
  started: 1,
  said: 1,
  replied: 1,
  reviewed: 1,
  refused: 1,
  asked: 1,
  answered: 1,
  cleared: 1,
  reserved: 1,
  released: 1,
  returned: 1,
  threw: 1,
  settled: 1,
  closing: 1,
  screened: 2,
  wanted: 2,
  found: 2,
  locking: 2,
  locked: 2,
  unlocked: 2,
  lapsed: 2,
  resumed: 2,
  reconciled: 2,
  reported: 2,
  resolved: 2,
  confirmed: 2,
  metered: 2,
  spent: 2,
  concluded: 2,
  recalled: 2,
  interrupted: 2,
  deferred: 2,
  overflowed: 2,
  compacted: 2,
  continued: 2,
  delegated: 2,
  handedBack: 2,
  abandoned: 3,
  retried: 3,
  rejected: 3,
  diagnosed: 3,
  abridged: 3,
  called: 3,
  overheard: 3,
  endorsed: 3,
  postponed: 3,
  promised: 3,
  completed: 3,
  overdue: 3,
};
const STEP_FORMATS: Record<StepName, number> = {
  model: 1,
  dispatch: 1,
  ask: 1,
  reserve: 1,
  release: 1,
  idle: 1,
  yield: 1,
  end: 1,
  lookup: 2,
  lock: 2,
  unlock: 2,
  awaitResume: 2,
  report: 2,
  confirm: 2,
  spend: 2,
  compact: 2,
  rollover: 2,
  diagnose: 3,
  awaitOutcome: 3,
};

/** A new field needs a new format if a worker that ignored it would go wrong. */
function factFormat(fact: Fact): number {
  if (fact.type === 'started') return fact.format;
  if (isFact(fact, ['asked', 'answered', 'resolved', 'overflowed']) || 'omissions' in fact) return 3;
  if (fact.type === 'said' && (fact.user || 'context' in fact)) return 3;
  if (fact.type === 'closing' && fact.exchange && fact.ending.ended === 'failed') return 3;
  if ((fact.type === 'metered' && fact.stage) || (fact.type === 'wanted' && fact.lookup.shadowed)) return 3;
  if (fact.type === 'closing' && (fact.exchange || fact.delegation)) return 2;
  return fact.type === 'said' && (fact.unscreened || fact.attachments) ? 2 : FACT_FORMATS[fact.type];
}

const stepFormat = (next: Step): number => ('beginWithinMs' in next ? 2 : STEP_FORMATS[next.step]);

export const startedWith = (settings: Settings): Fact => ({
  type: 'started',
  format:
    settings.user || settings.tenant || settings.gate
      ? 3
      : settings.runKey || settings.answerTool || settings.chat || settings.subagents || settings.rollover
        ? 2
        : 1,
  settings,
});

/** Marks a new entry with the lowest format that can express it. */
export function withFormat(entry: Entry): Entry {
  const format = Math.max(stepFormat(entry.next), ...entry.facts.map(factFormat));
  return format > 1 ? { format, ...entry } : entry;
}

/** The steps that are stored under another name than the code's. */
const STORED_NAMES: Partial<Record<string, string>> = { yield: 'pause', awaitResume: 'queue' };
const CODE_NAMES = Object.fromEntries(Object.entries(STORED_NAMES).map(([name, stored]) => [stored, name]));

function renamed<Given extends Entry>(entry: Given, names: Partial<Record<string, string>>): Given {
  const { next } = entry;
  return Object.hasOwn(names, next.step) ? { ...entry, next: { ...next, step: names[next.step] } } : entry;
}

export const writeEntry = <Given extends Entry>(entry: Given): Given => renamed(entry, STORED_NAMES);

/** A stored entry in today's form. Throws a `UsageError` for one that this release cannot read whole. */
export function readEntry<Stored extends Entry>(stored: Stored): Stored {
  const entry = renamed(stored, CODE_NAMES);
  checkReadable(entry);
  if (entry.seen !== undefined) return entry;
  return { ...entry, facts: entry.facts.map((fact) => markAsOlder(upgrade(fact, entry.at))) };
}

const markAsOlder = (fact: Fact): Fact =>
  isFact(fact, ['answered', 'deferred', 'refused', 'settled', 'resolved', 'closing']) ? { ...fact, older: true } : fact;

const unreadable = (why: string) => new UsageError(`This run ${why}. Upgrade loop-veto to read it.`);

export function checkFormat(stored: number): void {
  if (stored > FORMAT) throw unreadable(`is stored in format ${stored}, and this release reads up to format ${FORMAT}`);
}

function checkReadable({ format = 1, facts, next }: Entry): void {
  const [first] = facts;
  checkFormat(Math.max(format, first?.type === 'started' ? first.format : 1));
  const unknown = facts.find(({ type }) => !Object.hasOwn(FACT_FORMATS, type));
  if (unknown) throw unreadable(`holds a fact of the unknown type "${unknown.type}"`);
  if (!Object.hasOwn(STEP_FORMATS, next.step)) throw unreadable(`holds the unknown step "${next.step}"`);
}

/** Fills in what release 0.1 did not store. */
function upgrade(fact: Fact, at: number): Fact {
  if (!('hooks' in fact)) return fact;
  const hooks = fact.hooks.map((hook) => ({ ...hook, verdict: hook.verdict ?? verdictOf(hook) }));
  return fact.type === 'asked' || fact.type === 'cleared' ? { ...fact, hooks, at: fact.at ?? at } : { ...fact, hooks };
}

/** Release 0.1 stored `ask` and `reserve` as notes in these words, and a fault as a veto. */
function verdictOf({ when, veto, replacement, note }: HookRecord): VerdictName {
  if (veto !== null) return 'veto';
  if (replacement !== null) return 'replace';
  if (note === null) return 'allow';
  if (when === 'pre' && note.startsWith('needs approval: ')) return 'ask';
  return when === 'pre' && /^reserves \S+ of \S+ for /.test(note) ? 'reserve' : 'note';
}

/** Raises an entry's format for a field that older workers would pass over. */
export const inFormat = (least: number, entry: StoredEntry): StoredEntry => ({
  ...entry,
  format: Math.max(least, entry.format ?? 1),
});

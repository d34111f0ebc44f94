import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { unpack } from '../core/record/pack.js';
import type { CallRecord, RunRecord } from '../core/record/record.js';
import type { Fact } from '../format/facts.js';
import { type RunHistory, timelineOfRun } from '../history/chain.js';

/** A fact, with the time at which its run took it in and decided what followed. */
export interface Timed<Kind extends Fact = Fact> {
  fact: Kind;
  at: number;
}

/** A run as it really went. */
export interface Recording {
  id: string;
  startedAt: number;
  facts: Timed[];
  /** The record that the facts go on from, if the run's start is missing. */
  handed?: RunRecord | undefined;
  /** Set for a conversation from a chat log, whose arguments have not been through the agent's schemas. */
  fromLog?: true;
}

export function recordingOf(agent: Agent, history: RunHistory): Recording {
  const [began, ...timeline] = timelineOfRun(history);
  if (began.agent !== agent.name) throw new UsageError(`${began.id} is a run of ${began.agent}, not of ${agent.name}.`);
  const facts: Timed[] = [];
  let sinceEntry: Timed[] = [];
  for (const item of timeline) {
    if (item.kind === 'result') sinceEntry.push({ fact: item.fact, at: item.at });
    if (item.kind !== 'entry') continue;
    facts.push(...[...sinceEntry.map(({ fact }) => fact), ...item.entry.facts].map((fact) => ({ fact, at: item.at })));
    sinceEntry = [];
  }
  const handed = began.handover && unpack(began.handover);
  return { id: began.id, startedAt: handed?.settings.startedAt ?? began.at, facts: [...facts, ...sinceEntry], handed };
}

/** Whether a call has had no last word from the hooks: its run is still open, or was ended by something else. */
export function wasCutShort({ ending, turn }: RunRecord, call: CallRecord): boolean {
  const { status } = call;
  const stoppedByHook = ending?.ended === 'vetoed' || (ending?.ended === 'failed' && ending.error === 'HookError');
  return (
    ['pending', 'waiting', 'lapsed'].includes(status) ||
    (status === 'skipped' && !(stoppedByHook && call.turn === turn))
  );
}

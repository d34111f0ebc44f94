import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { inLine, isOutOfTurn } from '../core/calls/line.js';
import type { RunRecord } from '../core/record/record.js';
import { endedScope } from '../core/scopes/scope.js';
import type { Fact } from '../format/facts.js';
import type { StoryItemOf } from '../history/story.js';
import { storyOf } from '../history/story.js';
import type { Timeline } from '../history/timeline.js';
import type { CallLog, RunLog } from './run-log.js';

/** A fact, with the time at which its run took it in and decided what followed. */
export interface Timed<Kind extends Fact = Fact> {
  fact: Kind;
  at: number;
}

/** A run as it really went. */
export interface Recording {
  id: string;
  startedAt: number;
  /** The record that the facts go on from, if the run's start is missing. */
  handed?: RunRecord | undefined;
  facts: (Timed & Pick<StoryItemOf<'fact'>, 'before' | 'record'>)[];
  /** Set for a conversation from a chat log, whose arguments have not been through the agent's schemas. */
  fromLog?: true;
}

export function recordingOf(agent: Agent, timeline: Timeline): Recording {
  const [{ id, at, handover, agent: name }] = timeline;
  if (name !== agent.name) throw new UsageError(`${id} is a run of ${name}, not of ${agent.name}.`);
  const story = [...storyOf(timeline)];
  const handed = handover && story[0]?.record;
  // A run takes in an activity's result when it next decides.
  let decidedAt: number | undefined;
  const facts = story.toReversed().flatMap((item) => {
    if (item.kind === 'step') decidedAt = item.at;
    return item.kind === 'fact' ? { ...item, at: decidedAt ?? item.at } : [];
  });
  return { id, startedAt: handed?.settings.startedAt ?? at, handed, facts: facts.reverse() };
}

/** Whether a call has had no last word from the hooks: its run is still open, or was ended by something else. */
export const wasCutShort = ({ phase, status, skipped }: CallLog): boolean =>
  ['judging', 'waiting', 'lapsed', 'suspended'].includes(phase) || (status === 'skipped' && skipped !== 'stopped');

/**
 * Whether what `would` judges next was cut off before the real hooks had their say, as by an interrupt. To judge it
 * now could end a run that really went on.
 */
export function wasNeverJudged(was: RunLog, would: RunRecord): boolean {
  if (endedScope(would)) return false;
  const isUnread = (text?: { accepted: boolean; hooks: unknown[] }) =>
    text?.accepted === false && text.hooks.length === 0;
  const [message] = would.unscreened;
  if (message) return !message.recalled && isUnread(was.prompts.get(would.exchange.number)?.screening);
  if (would.unreviewed) return !would.unreviewed.unusable && was.interruptedTurns.has(would.turn);
  const [next] = inLine(would);
  // A call out of its turn can only ask, which ends nothing.
  if (next?.phase === 'judging' && isOutOfTurn(would, next)) return false;
  const real = next?.phase === 'judging' && was.calls[next.position];
  // A retry that was skipped is `unknown`, and its result was judged.
  if (real && next.earlier) return real.skipped === 'cut short';
  if (!real || !wasCutShort(real)) return false;
  const last = next.trial.approvals.at(-1);
  return last ? last.answer.outcome !== 'approved' : real.hooks.length === 0;
}

// Whether the model may be asked again, and what it is sent.
import { closingExchange, type Ending, type Fact, type Step } from '../format/facts.js';
import type { DeclaredTool, Message } from '../format/messages.js';
import { mayCompact } from './compaction.js';
import type { JudgeInput } from './judge/chain.js';
import { mayPreview } from './judge/judge-reply.js';
import type { RunRecord } from './record/record.js';
import { closingTask } from './stopping.js';

/** A sub-agent's turns count towards the run's cap, and towards its own if it has one. */
export function capTurns(record: RunRecord): Fact[] | undefined {
  const { turn, settings, exchange, delegation } = record;
  const exhausted = (turns: number): Ending => ({
    ended: 'turns_exhausted',
    reason: `no answer within ${turns} turns`,
  });
  if (turn - exchange.afterTurn >= settings.maxTurns) return [closingExchange(settings, exhausted(settings.maxTurns))];
  if (!delegation?.maxTurns || turn - delegation.afterTurn < delegation.maxTurns) return undefined;
  return [closingTask(record, exhausted(delegation.maxTurns))];
}

export const nextTurn = (input: JudgeInput): Step<'model'> => ({
  step: 'model',
  ...(!input.record.delegation && mayPreview(input.agent) && { preview: true }),
  ...(mayCompact(input) && { mayCompact: true }),
});

/** What the next turn sends, and to which model. */
export function requestOfTurn({ settings, messages, delegation }: RunRecord): {
  tools: readonly DeclaredTool[];
  messages: readonly Message[];
  model: string | undefined;
} {
  const tools = delegation
    ? settings.tools.filter((tool) => delegation.tools.includes(tool.function.name))
    : settings.tools;
  return { tools, messages, model: delegation?.model ?? settings.model };
}

/** What it means that the model gave no reply. */
export const noReply = (record: RunRecord, step: Step<'model'>, reason: string, isTooLong: boolean): Fact =>
  isTooLong && step.mayCompact
    ? { type: 'overflowed', reason }
    : closingTask(record, { ended: 'failed', error: 'ModelError', reason });

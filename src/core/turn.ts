// Whether the model may be asked again, and what it is sent.

import type { Fact, Step } from '../format/facts.js';
import type { DeclaredTool, Message } from '../format/messages.js';
import type { JudgeInput } from './judge/chain.js';
import { mayPreview } from './judge/judge-reply.js';
import type { RunRecord } from './record/record.js';
import { transcriptInUse } from './record/record.js';
import type { Scope, ScopeName } from './scopes/scope.js';
import { closing, exchangeScope } from './scopes/scope.js';

/** A sub-agent's turns count towards the run's cap, and towards its own if it has one. */
export function capTurns(record: RunRecord): Fact[] | undefined {
  const { turn, settings, exchange, task } = record;
  const cap = (name: ScopeName, { afterTurn }: Scope, turns = Infinity) =>
    turn - afterTurn < turns
      ? undefined
      : [closing(name, { ended: 'turns_exhausted', reason: `no answer within ${turns} turns` })];
  return (
    cap(exchangeScope(record), exchange, settings.maxTurns) ?? (task ? cap('task', task, task.maxTurns) : undefined)
  );
}

export const nextTurn = (input: JudgeInput): Step<'model'> => ({
  step: 'model',
  ...(!input.record.task && mayPreview(input.agent) && { preview: true }),
});

/** What the next turn sends, and to which model. */
export function requestOfTurn(record: RunRecord): {
  tools: readonly DeclaredTool[];
  messages: readonly Message[];
  model: string | undefined;
} {
  const { settings, task } = record;
  const tools = task ? settings.tools.filter((tool) => task.tools.includes(tool.function.name)) : settings.tools;
  return { tools, messages: transcriptInUse(record).whole(), model: task?.model ?? settings.model };
}

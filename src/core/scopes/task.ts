// Handing a task to a sub-agent, and its ending back. In between, the loop treats its turns as any others.

import { validateArgs } from '../../api/arguments.js';
import { taskSchema } from '../../api/subagents.js';
import type { Fact } from '../../format/facts.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import type { CallIn } from '../calls/call.js';
import type { JudgeInput } from '../judge/chain.js';
import { refuseInvalid } from '../judge/judge-call.js';
import * as notices from '../notices.js';
import { callsOutOfSight } from '../record/abridge.js';
import type { RunRecord } from '../record/record.js';
import { callAt } from '../record/record.js';
import { mayBeLong } from '../rollover.js';
import { listWrites } from '../transcript/writes.js';
import { answerOf, endedScope } from './scope.js';

/** The `reply` hooks have passed the call. No other hook sees it, so that it is in no sum over calls. */
export function delegate({ agent }: JudgeInput, call: CallIn<'judging'>): Fact[] {
  const subagent = agent.subagents?.get(call.tool);
  if (!subagent) return refuseInvalid(call, notices.TOOL_GONE);
  if (call.trial.malformed) return refuseInvalid(call, call.trial.malformed);
  const given = validateArgs({ input: taskSchema }, call.trial.proposed);
  if (!given.ok) return refuseInvalid(call, `the arguments are not valid: ${given.problem}`);
  const { instructions, tools, model, maxTurns } = subagent;
  const { task } = taskSchema.parse(given.value);
  return [{ type: 'delegated', call: call.position, instructions, tools, model, maxTurns, task }];
}

/** Ends a task that is answered or cut short. What it did is then listed, or the main agent would do it again. */
export function handBack({ agent, record }: JudgeInput): Fact[] | undefined {
  const { task } = record;
  const scope = endedScope(record);
  const outcome = task && scope && (answerOf(task) ?? record[scope]?.outcome);
  if (!task || !outcome) return undefined;

  const summarised = mayBeLong(agent, record) ? oldTaskResults(record) : [];
  const about = { type: 'handedBack', call: task.call, ...(summarised.length > 0 && { summarised }) } as const;
  const calls = record.calls.slice(task.afterCalls);
  if (outcome.ended === 'answered') {
    const unknown = listWrites(calls.filter(({ phase }) => phase === 'unknown' || phase === 'promised'));
    return [{ ...about, ended: 'no_tool_calls', answer: [outcome.text, ...unknown].join('\n') }];
  }
  const ended = outcome.ended === 'waiting' ? 'interrupted' : outcome.ended;
  // The text of a provider's error or a hook's exception is for the trace alone.
  const reason = ended === 'failed' ? undefined : outcome.reason;
  const answer = notices.unfinished(callAt(record, task.call).tool, ended, reason, listWrites(calls));
  return [{ ...about, ended, answer }];
}

/**
 * The positions of the calls of finished tasks whose results there is no more room for. They are in no transcript, so
 * they would fill the record long before a summary was due. Each task's answer stands for them.
 */
function oldTaskResults(record: RunRecord): number[] {
  const held = callsOutOfSight({ ...record, task: null }).filter(({ result, notice }) => result !== null && !notice);
  let room = LIMITS.taskResultBytes;
  const newestOver = held.findLastIndex(({ result }) => {
    room -= storedSize(result);
    return room < 0;
  });
  return held.slice(0, newestOver + 1).map(({ position }) => position);
}

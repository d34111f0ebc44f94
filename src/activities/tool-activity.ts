import { ApplicationFailure, activityInfo, CancelledFailure } from '@temporalio/activity';
import { messageOf } from '../basics/errors.js';
import type { Returned } from '../format/facts.js';
import { cut } from '../format/limits.js';
import { TOOL_FAILURE, type ToolInput } from '../format/protocol.js';
import { callKey } from '../history/keys.js';
import { toResult } from './tool-result.js';
import { isToolError, type ToolFunction } from './toolset.js';
import { attend } from './with-heartbeats.js';

export async function runTool(tool: ToolFunction<unknown, unknown>, input: ToolInput): Promise<Returned> {
  const { attempt, workflowExecution } = activityInfo();
  const given = {
    workflowId: workflowExecution?.workflowId ?? '',
    idempotencyKey: callKey(input),
    context: input.context ?? undefined,
    effect: input.effect,
  };
  try {
    const returned = await attend(input.timeoutMs, (signal) => tool(input.args, { ...given, signal }));
    return { type: 'returned', call: input.call, result: toResult(returned) };
  } catch (error) {
    if (error instanceof CancelledFailure) throw error;
    // "Nothing happened" is true of this attempt only. An earlier one may have acted and then timed out.
    const nothingHappened = isToolError(error) && (attempt === 1 || input.effect === 'read');
    throw ApplicationFailure.create({
      type: nothingHappened ? TOOL_FAILURE.refused : TOOL_FAILURE.crashed,
      message: cut(messageOf(error)),
      nonRetryable: isToolError(error),
      category: nothingHappened ? 'BENIGN' : undefined,
    });
  }
}

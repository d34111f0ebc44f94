import { ApplicationFailure, activityInfo, CancelledFailure, CompleteAsyncError } from '@temporalio/activity';
import { messageOf } from '../basics/errors.js';
import type { Returned } from '../format/facts.js';
import { cut } from '../format/limits.js';
import { TOOL_FAILURE, type ToolInput } from '../format/protocol.js';
import { returnedBy } from './later.js';
import { refuseUnlessFree } from './may-begin.js';
import type { PauseCheck } from './pause-check.js';
import { presentRun } from './present-run.js';
import { isToolError, type ToolFunction, toolContext } from './toolset.js';
import { withHeartbeats } from './with-heartbeats.js';

const CANNOT_COMPLETE_ASYNC =
  'The tool threw CompleteAsyncError. For an outcome that comes later, return later({ timeout }) and call agents.complete().';

/** What a tool's function is told of its call, apart from the signal. */
export const contextFor = (input: ToolInput) => toolContext(presentRun().workflowId, input);

export async function runTool(
  tool: ToolFunction<unknown, unknown>,
  input: ToolInput,
  checkPause: PauseCheck,
): Promise<Returned> {
  const { attempt } = activityInfo();
  const { effect } = input;
  const given = contextFor(input);
  if (effect !== 'read') await refuseUnlessFree(checkPause);
  try {
    const work = (signal: AbortSignal) => tool(input.args, { ...given, signal });
    const returned = await withHeartbeats(input.timeoutMs, work, { outlivesCancel: effect !== 'read' });
    return returnedBy(input.call, effect, returned);
  } catch (error) {
    if (error instanceof CancelledFailure) throw error;
    // The tool has handed its work to something else, which may yet act.
    if (error instanceof CompleteAsyncError) {
      throw ApplicationFailure.nonRetryable(CANNOT_COMPLETE_ASYNC, TOOL_FAILURE.crashed);
    }
    // "Nothing happened" is true of this attempt only. An earlier one may have acted and then timed out.
    const nothingHappened = isToolError(error) && (attempt === 1 || effect === 'read');
    throw ApplicationFailure.create({
      type: nothingHappened ? TOOL_FAILURE.refused : TOOL_FAILURE.crashed,
      message: cut(messageOf(error)),
      nonRetryable: isToolError(error),
      category: nothingHappened ? 'BENIGN' : undefined,
    });
  }
}

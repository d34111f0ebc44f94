import type { RunState } from './types.js';

/** What a list of runs can be filtered by. */
export const RUN_STATES: readonly RunState[] = [
  ...(['no_tool_calls', 'vetoed', 'turns_exhausted', 'truncated', 'model_refused', 'history_full'] as const),
  ...(['failed', 'cancelled', 'terminated', 'timed_out', 'open'] as const),
];

// What only history knows of a gated call: once its run has closed, or rolled over since.
import type { Client } from '@temporalio/client';
import type { UsageError } from '../basics/errors.js';
import { statusAtClose } from '../core/calls/call.js';
import { stateOfCall } from '../core/gate.js';
import { GateCalls } from '../core/gate-calls.js';
import * as notices from '../core/notices.js';
import { BLANK } from '../core/record/record.js';
import type { GateRequest, GateState } from '../format/protocol.js';
import type { Beginning } from '../history/beginning.js';
import { goBack } from '../history/executions.js';
import { locate } from '../history/locate.js';
import { readStory } from '../history/story.js';

/** The state with the text and the result that the call first gave. */
export async function withText(
  client: Client,
  id: string,
  { tool }: GateRequest,
  state: GateState,
): Promise<GateState> {
  const { position, status } = state;
  const wasOpen = ({ handover }: Beginning) => {
    const call = handover?.record.calls[position];
    return !call || (!Array.isArray(call) && (call.phase !== 'unknown' || status !== 'unknown'));
  };
  const { runId } = await goBack(client, id, await locate(client, id, 'begun'), wasOpen);
  for await (const { items } of readStory(client, id, { runId })) {
    const record = items.at(-1)?.record;
    const then = record && stateOfCall(id, record, [], position);
    if (then?.status === status && then.text) return then;
  }
  return { ...state, text: notices.madeBefore(tool, status) };
}

/** A repeat gets its outcome, and a new call the reason of a hard stop. After any other ending, this throws `closed`. */
export async function inClosedRun(
  client: Client,
  id: string,
  request: GateRequest,
  closed: UsageError,
): Promise<GateState> {
  let [record, calls] = [BLANK, new GateCalls()];
  for await (const { items } of readStory(client, id, { runId: await locate(client, id, 'begun') })) {
    for (const item of items) {
      record = item.record;
      if (item.kind === 'began') calls = new GateCalls(item.beginning.handover?.gate);
      if (item.kind !== 'fact' || item.fact.type !== 'called') continue;
      const { id: callId, tool, args } = item.fact;
      calls.told(calls.admit({ callId, tool, args }).position);
    }
  }
  const call = record.calls[calls.named(request) ?? -1];
  if (call) {
    const state = stateOfCall(id, record, [], call.position);
    const status = statusAtClose(call);
    // A run that was terminated has told nobody of the call that it was at.
    return state.status === status
      ? state
      : { position: call.position, status, text: notices.madeBefore(call.tool, status), result: null };
  }
  const { ended, reason = '' } = record.run.outcome ?? {};
  if (ended !== 'vetoed' || !record.settings.gate) throw closed;
  return { position: -1, status: 'vetoed', text: notices.stopped(request.tool, reason), result: null };
}

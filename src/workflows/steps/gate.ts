import { ApplicationFailure, defineQuery, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Agent } from '../../api/define-agent.js';
import { UsageError } from '../../basics/errors.js';
import { called, checkRequest, checkUnchecked, stateOfCall } from '../../core/gate.js';
import { GateCalls } from '../../core/gate-calls.js';
import type { HandedGate } from '../../format/handover.js';
import { CALL_KNOWN, type ExpectedChat, GATE, type GateRequest, type GateState } from '../../format/protocol.js';
import type { RunState } from '../run-state.js';
import { validator } from '../validator.js';
import type { Inbox } from './idle.js';

const isOver = ({ status }: GateState) => status !== 'pending' && status !== 'waiting';

/** Takes calls from another agent loop, and answers each once it is over or has to wait. */
export class Gate {
  private readonly calls: GateCalls;
  /** The positions of the calls whose latest caller has stopped waiting. */
  private readonly left = new Set<number>();

  constructor(
    private readonly agent: Agent,
    private readonly run: RunState,
    private readonly inbox: Inbox,
  ) {
    this.calls = new GateCalls(run.handed?.gate);
    setHandler(defineUpdate<GateState, [GateRequest, ExpectedChat]>(GATE.call), (...given) => this.take(...given), {
      description: 'Makes a call in a gated run.',
      validator: (request: GateRequest, expected: ExpectedChat) => {
        validator(() => this.check(request, expected))();
        this.refuseRepeat(request);
      },
    });
    setHandler(defineQuery<boolean, []>(GATE.ping), () => true, { description: 'Shows that a worker has the run.' });
  }

  handOver(): HandedGate | undefined {
    return this.inbox.senders.kind === 'gate' ? this.calls.handOver() : undefined;
  }

  private stateOf(position: number): GateState {
    return stateOfCall(workflowInfo().workflowId, this.run.record, this.run.arrivals, position);
  }

  private check(given: unknown, expected: ExpectedChat): void {
    const request = checkRequest(given);
    this.inbox.senders.check('gate', expected);
    if (this.calls.named(request) !== undefined) return;
    if (request.left) throw new UsageError('The run has no such call.');
    // A deploy may have added a hook since the run began.
    checkUnchecked(this.agent, request.unchecked);
    this.inbox.checkRoom(request);
  }

  /** A refusal leaves no trace in history, so a caller can ask after a call as often as it likes. */
  private refuseRepeat(request: GateRequest): void {
    const position = this.calls.named(request);
    if (position === undefined || request.left) return;
    const state = this.stateOf(position);
    const isNews = isOver(state)
      ? this.calls.isUntold(position)
      : state.status === 'waiting' && !this.calls.isOwed(position);
    if (isNews || (state.status === 'pending' && this.inbox.canHold)) return;
    throw ApplicationFailure.nonRetryable('The run has this call already.', CALL_KNOWN, state);
  }

  private async take(request: GateRequest, expected: ExpectedChat): Promise<GateState> {
    this.run.door.passed(request, expected);
    const { position, isNew, isRepeat } = this.calls.admit(request);
    const call = called(request);
    if (isNew) this.inbox.add({ ...call, ...this.inbox.senders.changesBy(expected) });
    // A model that asks after its call may have heard the user take it back since.
    else if (call.said && !isRepeat) this.inbox.add({ type: 'overheard', said: call.said });
    if (request.left) this.left.add(position);
    else {
      this.left.delete(position);
      await this.inbox.hold(() => this.left.has(position) || this.stateOf(position).status !== 'pending');
    }
    const state = this.stateOf(position);
    if (this.left.has(position) || state.status === 'waiting') this.calls.owe(position);
    else if (isOver(state)) this.calls.told(position);
    return state;
  }
}

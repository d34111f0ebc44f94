import {
  condition,
  defineUpdate,
  scheduleActivity,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Agent } from '../../api/define-agent.js';
import { UsageError } from '../../basics/errors.js';
import {
  type ApprovalRequest,
  approved,
  checkEdit,
  denied,
  expired,
  parseRequestId,
  requestOf,
} from '../../core/approval.js';
import { type CallRecord, callAt } from '../../core/record/record.js';
import type { Fact, Question } from '../../format/facts.js';
import { ACTIVITY, UPDATE } from '../../format/protocol.js';
import { setMemo } from '../lifecycle.js';
import type { RunState } from '../run-state.js';
import { inline, summary } from '../summaries.js';
import { validator } from '../validator.js';

type Addressed = { id?: unknown } | undefined;
type Open = { call: CallRecord; request: ApprovalRequest; deadline: number; answer?: Fact };

/** Waits for a person's answer, which arrives as an update. */
export class Approvals {
  private open: Open | undefined;

  constructor(
    private readonly agent: Agent,
    private readonly run: RunState,
  ) {
    this.accept(UPDATE.approve, '{ id, by, args? }', approved);
    this.accept(UPDATE.deny, '{ id, by, reason? }', denied);
  }

  async wait(position: number, question: Question): Promise<Fact[]> {
    const call = callAt(this.run.record, position);
    const request = requestOf(workflowInfo().workflowId, call, question);
    const open: Open = { call, request, deadline: question.deadline };
    this.open = open;
    setMemo({ waiting: request });
    setCurrentDetails(howToAnswer(request));
    notify(request);

    const facts = await this.run.untilCancelled(async () => {
      await condition(() => open.answer !== undefined, Math.max(1, open.deadline - Date.now()), {
        summary: summary('wait for approval of', call.tool),
      });
      return [open.answer ?? expired(call)];
    });
    this.open = undefined;
    setMemo({});
    setCurrentDetails('');
    return facts;
  }

  private accept(name: string, shape: string, toFact: (call: CallRecord, given: unknown) => Fact): void {
    setHandler(
      defineUpdate<void, [Addressed]>(name),
      (given) => {
        // This runs on replay too, under whatever schemas are deployed by then, so it must use none.
        if (this.open) this.open.answer = toFact(this.open.call, given);
      },
      {
        description: `Answers the request that waits: ${shape}`,
        validator: validator((given: Addressed) => {
          const { call } = this.addressed(given);
          checkEdit(this.agent, this.run.record, call, toFact(call, given));
        }),
      },
    );
  }

  private addressed(given: Addressed): Open {
    if (typeof given?.id !== 'string') throw new UsageError('An answer needs the `id` of its request.');
    const { id } = parseRequestId(given.id);
    const { open } = this;
    const waiting = open && !open.answer && Date.now() < open.deadline && !this.run.cancelled;
    if (waiting && open.request.id === id) return open;
    const instead = waiting ? ` The one that waits is ${open.request.id}.` : '';
    throw new UsageError(`Request ${id} is not waiting: it was answered, ran out of time or never existed.${instead}`);
  }
}

/** Not awaited: the request stands whether or not anybody hears of it. */
function notify(request: ApprovalRequest): void {
  scheduleActivity(ACTIVITY.notify, [request], {
    startToCloseTimeout: '1m',
    retry: { maximumAttempts: 5 },
    summary: summary('tell people of', request.id),
  }).catch(() => {});
}

const howToAnswer = ({ id, tool, args, reason, deadline }: ApprovalRequest): string =>
  [
    `**Waiting for approval** until ${deadline}: ${inline(reason, 2000)}`,
    inline(`${tool} ${JSON.stringify(args)}`, 8000),
    `Send the update \`approve\` or \`deny\` with ${inline(JSON.stringify({ id, by: 'your name' }), 2000)}`,
  ].join('\n\n');

// The parts that tell a browser of calls, and of why one did not run.

import type { CallStatus, VetoRecord } from '../../api/hook.js';
import type { Json } from '../../basics/json.js';
import * as notices from '../../core/notices.js';
import { callAt, callsInHand } from '../../core/record/record.js';
import type { ApprovalAnswer } from '../../format/facts.js';
import type { StoryItemOf } from '../../history/story.js';
import { MaskedWords } from '../../trace/masked-words.js';
import type { Exchange } from './exchange.js';
import type { CallPart, ChatRefusal, ReplyPart } from './messages.js';

/** What a browser is sent only if it is asked for here. */
export interface Reveal {
  /** The reason of each veto, beside its rule. What is masked in a call's arguments is taken out of it. */
  reasons?: boolean | undefined;
  /** The result of each call that was done and not withheld, as the text that the model reads. */
  results?: boolean | undefined;
}

interface OpenCall {
  readonly part: CallPart;
  /** The reply that made the call, and those that began with a late answer to its request. */
  readonly own: Exchange;
  readonly late: Exchange[];
  waits?: true;
  answer?: ApprovalAnswer['outcome'];
}

const ERRORS = {
  failed: 'The call failed.',
  unknown: 'It is not known whether the call took effect.',
  invalid: 'The call was not valid, and did not run.',
  skipped: 'The call did not run.',
};

/** The run records these as vetoes, but no rule of the agent's forbade the call. */
const CAUSES = new Map<string, ChatRefusal['cause']>([
  [notices.ALREADY_WAITING, 'already_waiting'],
  [notices.TOO_MANY_WAITING, 'another_waiting'],
  [notices.MAY_HAVE_HAPPENED, 'may_have_happened'],
  [notices.RETRY_DIFFERS, 'may_have_happened'],
  [notices.NEVER_BEGAN, 'never_began'],
]);

export class ShownCalls {
  /** The calls that are not over. One that waited for approval can end during a later exchange than its own. */
  private readonly open = new Map<string, OpenCall>();
  /** The vetoes of the call that ends next. */
  readonly vetoes: VetoRecord[] = [];
  private readonly masked = new MaskedWords();

  constructor(private readonly reveal: Reveal) {}

  get isWaiting(): boolean {
    return [...this.open.values()].some(({ waits }) => waits);
  }

  isShownIn(id: string, exchange: Exchange): boolean {
    const call = this.open.get(id);
    return call !== undefined && (call.own === exchange || call.late.includes(exchange));
  }

  /** A veto's reason may quote the arguments as the model wrote them, or as a hook or an approver left them. */
  learnMasks({ fact, record }: StoryItemOf<'fact'>): void {
    if (!this.reveal.reasons) return;
    const calls = 'call' in fact ? [callAt(record, fact.call)] : fact.type === 'reviewed' ? callsInHand(record) : [];
    for (const { args, masked } of calls) if (masked !== undefined) this.masked.add(args, masked);
  }

  begin(own: Exchange, toolCallId: string, tool: string, input: Json): void {
    const part = { type: `tool-${tool}`, toolCallId, input, providerExecuted: true, state: 'input-available' } as const;
    this.open.set(toolCallId, { part, own, late: [] });
    own.parts.push(part);
  }

  /** False for a call that is not shown. */
  ask(id: string): boolean {
    const call = this.open.get(id);
    if (!call) return false;
    call.waits = true;
    show(call, { ...call.part, state: 'approval-requested', approval: { id } });
    return true;
  }

  /** `late` is the reply that the answer begins, if the chat has gone on since the call was made. */
  answer(id: string, { outcome }: ApprovalAnswer, late: Exchange | undefined): void {
    const call = this.open.get(id);
    if (!call) return;
    call.answer = outcome;
    if (!late) return;
    call.late.push(late);
    late.parts.push(outcomeOf(call.part));
  }

  end(id: string, status: CallStatus, result: string | null): void {
    const vetoes = this.vetoes.splice(0);
    const call = this.open.get(id);
    if (!call) return;
    this.open.delete(id);
    const { part, answer } = call;
    // What the model reads of a withheld result is the veto's reason.
    const output = this.reveal.results && vetoes.length === 0 ? result : null;
    if (status === 'done') show(call, { ...part, state: 'output-available', output });
    else if (status !== 'vetoed') show(call, { ...part, state: 'output-error', errorText: ERRORS[status] });
    else show(call, { ...part, state: 'output-denied', approval: { id, approved: false } });

    const causes = vetoes.map((veto, index): ReplyPart => {
      // A denial is recorded as the first veto of its call, in the name of the rule that asked.
      const cause = index === 0 && answer && answer !== 'approved' ? answer : CAUSES.get(veto.reason);
      return cause
        ? { type: 'data-refusal', data: { cause, toolCallId: id, ...this.reasonOf(veto) } }
        : this.vetoPart(veto, id);
    });
    for (const { parts } of [call.own, ...call.late]) parts.push(...causes);
  }

  vetoPart(veto: VetoRecord, toolCallId: string | null, tokens = false): ReplyPart {
    return {
      type: 'data-veto',
      data: { rule: veto.by, when: veto.when, toolCallId, ...(tokens && { tokens }), ...this.reasonOf(veto) },
    };
  }

  private reasonOf({ reason }: VetoRecord) {
    return this.reveal.reasons && { reason: this.masked.hide(reason) };
  }
}

const outcomeOf = (part: CallPart): ReplyPart => ({ type: 'data-outcome', id: part.toolCallId, data: part });

function show({ own, late }: OpenCall, part: CallPart): void {
  own.parts.push(part);
  for (const { parts } of late) parts.push(outcomeOf(part));
}

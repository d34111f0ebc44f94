// A call as the shared page shows it.
import { FINAL_ANSWER } from '../api/define-agent.js';
import { asText, type Json, same } from '../basics/json.js';
import type { HookRecord } from '../format/facts.js';
import { MaskedWords, piecesIn } from './masked-words.js';
import type { CallTrace } from './types.js';
import { isVetoed } from './wording.js';

export const LEFT_OUT = '(left out of this page)';

/** Takes what is hidden out of a text that no hook could mask. */
export type Clean = (text: string) => string;

/** Whether a hook replaced a message, a reply or a result. A `pre` hook replaces arguments, which hides nothing. */
export const masks = ({ when, verdict }: HookRecord): boolean => verdict === 'replace' && when !== 'pre';

/** A replacement may still hold what the next hook masks, and a note before it was written about the original. */
export function hideInHooks(hooks: readonly HookRecord[], clean: Clean): HookRecord[] {
  // A look-up's error may quote what it was asked, and no hook sees it.
  const shown = (text: string) => clean(text.replace(/(the look-up by .+? failed): .*/s, `$1: ${LEFT_OUT}`));
  const last = hooks.findLastIndex(masks);
  return hooks.map((hook, index) => ({
    ...hook,
    note: hook.note && (index < last && hook.when === hooks[last]?.when ? LEFT_OUT : shown(hook.note)),
    veto: hook.veto && shown(hook.veto),
    replacement: masks(hook) ? null : hook.replacement,
  }));
}

/** The approvers' edits that hooks changed before the `mask` hooks saw them, so that nothing says what they may show. */
export function unmaskedEdits({ approvals, asked, args, masked = [] }: CallTrace): Json[] {
  const edits = approvals.flatMap(({ answer }) => (answer && 'args' in answer ? [answer.args ?? null] : []));
  const seen = new Set(edits.length > 0 ? piecesIn([asked, args, ...masked.map((each) => each.args)]) : []);
  return edits.filter((edit) => piecesIn(edit).some((piece) => !seen.has(piece)));
}

/** Whether the model wrote a typed answer that the user did not get as it was. */
const isHiddenAnswer = ({ tool, status, hooks }: CallTrace) =>
  tool === FINAL_ANSWER && (status !== 'done' || hooks.some(masks));

/** `reviewed` is false until the hooks have seen the call's reply, which is when its arguments are first masked. */
export function hideInCall<Call extends CallTrace>(call: Call, reviewed: boolean, clean: Clean): Call {
  const shown = { ...call, ...hideArguments(call, clean), ...hideResult(call, clean) };
  if (reviewed && !isHiddenAnswer(call)) return shown;
  const args = call.status === 'done' ? call.args : LEFT_OUT;
  return { ...shown, asked: args, args };
}

function hideArguments(call: CallTrace, clean: Clean): Partial<CallTrace> {
  const { masked = [] } = call;
  const maskOf = (value: Json) => masked.find(({ args }) => same(args, value));
  const judged = (value: Json) => (maskOf(value) ?? { shown: value }).shown ?? LEFT_OUT;
  /** For a form that the arguments had only on their way to being judged. */
  const draft = (value: Json) => (masked.length === 0 ? value : (maskOf(value)?.shown ?? LEFT_OUT));
  const unmasked = unmaskedEdits(call);
  // A hook may have quoted such an edit before another replaced it.
  const edited = new MaskedWords();
  for (const edit of unmasked) edited.add(edit, [call.asked, call.args]);
  return {
    asked: judged(call.asked),
    args: judged(call.args),
    hooks: hideInHooks(call.hooks, (text) => edited.hide(clean(text))).map((hook) =>
      hook.replacement === null ? hook : { ...hook, replacement: draft(hook.replacement) },
    ),
    approvals: call.approvals.map((approval) => {
      const { answer } = approval;
      if (answer?.outcome !== 'approved' || answer.args === undefined) return approval;
      return {
        ...approval,
        answer: { ...answer, args: unmasked.includes(answer.args) ? LEFT_OUT : draft(answer.args) },
      };
    }),
    holds: call.holds.map(({ key, receipt, ...hold }) => ({
      ...hold,
      key: clean(key),
      receipt: 'error' in receipt ? { ...receipt, error: clean(receipt.error) } : receipt,
    })),
  };
}

function hideResult(call: CallTrace, clean: Clean): Partial<CallTrace> {
  const post = call.hooks.filter(({ when }) => when === 'post');
  const passed = call.result !== null && !post.some(masks) && !isVetoed({ hooks: post });
  // No hook sees the text of a crash or of an earlier attempt, so one that masks results has had no chance at it.
  const ifRead = (text: string | null) =>
    text === null || (passed && (post.length === 0 || call.result?.includes(text))) ? text && clean(text) : LEFT_OUT;
  return {
    dispatched: call.dispatched && { value: passed ? clean(asText(call.dispatched.value)) : LEFT_OUT },
    result: call.result && clean(call.result),
    error: ifRead(call.error),
    lastFailure: ifRead(call.lastFailure),
  };
}

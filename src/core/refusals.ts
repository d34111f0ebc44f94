// What a run does when its provider refuses a request: it finds the cause, takes that out, and asks again.

import type { Diagnosed, Fact, Step } from '../format/facts.js';
import { LIMITS } from '../format/limits.js';
import type { Omission } from '../format/remedies.js';
import type { Usage } from '../format/terms.js';
import type { JudgeInput } from './judge/chain.js';
import { type RunRecord, transcriptInUse } from './record/record.js';
import { closing, workingScope } from './scopes/scope.js';
import { compactToFit } from './transcript/compaction.js';
import { newestPart, probesOf, setAside } from './transcript/probes.js';
import { estimateTokens } from './transcript/tokens.js';

/** Why a request got no reply. `usage` is set if the provider showed a full window by cutting a reply short. */
export interface NoReply {
  cause: 'too long' | 'refused' | 'other';
  reason: string;
  usage?: Usage | undefined;
}

/** No model's window is so small. */
const SMALL_TOKENS = 1000;
/** If the old turns are this share of a request that is too long, they are summarised with no probe. */
const OLD_SHARE = 1 / 4;

const mayTryAgain = ({ refusal }: RunRecord): boolean => (refusal?.count ?? 0) < LIMITS.remedies;

/** Whether a reply that is cut off at its start could be met with a shorter request. */
export const mayShorten = (record: RunRecord): boolean =>
  mayTryAgain(record) && transcriptInUse(record).tokens > SMALL_TOKENS;

export const giveUp = (record: RunRecord, { reason, usage }: Pick<NoReply, 'reason' | 'usage'>): Fact =>
  closing(
    workingScope(record),
    usage ? { ended: 'truncated', reason } : { ended: 'failed', error: 'ModelError', reason },
  );

/** What it means that a turn got no reply. */
export function noReply(record: RunRecord, failure: NoReply): Fact[] {
  const { cause, reason, usage } = failure;
  if (cause === 'other') return [giveUp(record, failure)];
  const refused: Fact =
    cause === 'refused' ? { type: 'rejected', reason } : { type: 'overflowed', reason, ...(usage && { usage }) };
  const hasRemedy = mayTryAgain(record) && probesOf(record, cause === 'too long').length > 0;
  return hasRemedy ? [refused] : [refused, giveUp(record, failure)];
}

/** The step that a refused request needs before it is sent again, if any. */
export function recover(input: JudgeInput): Step<'compact' | 'diagnose'> | undefined {
  const { record } = input;
  const { refusal } = record;
  if (!refusal || refusal.needs === 'nothing') return undefined;
  const { messages } = transcriptInUse(record);
  const old = messages.slice(1, newestPart(record).keep?.from ?? 1);
  const isPlain = refusal.isTooLong && estimateTokens(old) >= estimateTokens(messages) * OLD_SHARE;
  return (refusal.needs === 'summary' || isPlain ? compactToFit(input) : undefined) ?? { step: 'diagnose' };
}

/** An exchange whose own message has to be set aside is over. */
export function afterDiagnosis(record: RunRecord, diagnosed: Diagnosed): Fact[] {
  const { refusal } = record;
  const reason = refusal?.reason ?? '';
  const { remedy } = diagnosed;
  if (!remedy) return [diagnosed, giveUp(record, { reason, usage: refusal?.usage })];
  const own = newestPart(record).unanswered.at(-1);
  const isOwn = remedy.kind === 'omit' && remedy.omissions.some(({ at, part }) => at === own && part === 'all');
  return isOwn ? [diagnosed, closing('exchange', { ended: 'model_refused', reason })] : [diagnosed];
}

/** What a model had newly been given when it refused to reply. It would refuse every request that has it. */
export function refusedByModel(record: RunRecord): Omission[] {
  const { others, unanswered, replyAt } = newestPart(record, transcriptInUse(record).sections.length - 1);
  return [...others.filter((at) => replyAt > 0 && at > replyAt), ...unanswered].map((at) => setAside(record, at));
}

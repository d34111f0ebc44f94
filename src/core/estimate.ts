// What a request to a model will cost, as far as that can be told before its reply.

import type { Fact, Step } from '../format/facts.js';
import { NO_USAGE } from '../format/messages.js';
import type { Usage } from '../format/terms.js';
import { lookupOf, type RunRecord, transcriptInUse } from './record/record.js';
import { summaryPrompt } from './transcript/summary-prompt.js';
import { tokensIn } from './transcript/tokens.js';
import { requestOfTurn } from './turn.js';

export type RequestStep = Step<'model' | 'diagnose' | 'compact' | 'lookup'>;

/** What is held for a reply, unless the run has had a longer one. */
const REPLY_TOKENS = 4096;
/** A fast model's pace. */
const TOKENS_A_SECOND = 200;

export function estimateOf(record: RunRecord, step: RequestStep): Usage {
  return { ...NO_USAGE, input: inputOf(record, step), output: Math.max(REPLY_TOKENS, record.metering.longestReply) };
}

function inputOf(record: RunRecord, step: RequestStep): number {
  if (step.step === 'compact') return tokensIn(summaryPrompt(record, step.keep));
  if (step.step === 'lookup') return tokensIn(JSON.stringify(lookupOf(record).request));
  // Once a provider has counted a transcript, its count includes the tools.
  const { tokens, isCounted } = transcriptInUse(record);
  return tokens + (isCounted ? 0 : tokensIn(JSON.stringify(requestOfTurn(record).tools)));
}

/** A request that was given up after `ms` is paid for all the same: its input, and what the model wrote meanwhile. */
export function abandoned(record: RunRecord, step: RequestStep, ms: number): Fact {
  const estimate = estimateOf(record, step);
  const output = Math.min(estimate.output, Math.ceil((ms / 1000) * TOKENS_A_SECOND));
  return { type: 'abandoned', usage: { ...estimate, output } };
}

import { ActivityFailure, isCancellation, scheduleActivity } from '@temporalio/workflow';
import { MODEL_ACTIVITY_MS, SILENCE_MS } from '../../core/calls/timing.js';
import { abandoned, type RequestStep } from '../../core/estimate.js';
import { transcriptOf } from '../../core/question.js';
import { callAt, transcriptInUse } from '../../core/record/record.js';
import { afterDiagnosis, giveUp, mayShorten, type NoReply, noReply } from '../../core/refusals.js';
import { isConversation } from '../../core/scopes/scope.js';
import { compacted, notCompacted } from '../../core/transcript/compaction.js';
import { probesOf } from '../../core/transcript/probes.js';
import { summaryPrompt } from '../../core/transcript/summary-prompt.js';
import { requestOfTurn } from '../../core/turn.js';
import type { Diagnosed, Fact, Replied, Step } from '../../format/facts.js';
import { ACTIVITY, type DiagnosisInput, MODEL_ATTEMPTS, type ModelInput } from '../../format/protocol.js';
import { whyNoReply } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';
import { TranscriptServer } from '../transcript-server.js';

/** A run that can go on without a summary does not wait out an outage for one. */
const SUMMARY_ATTEMPTS = 4;

/** Asks a model for the next turn, for a summary of the old ones, or whether it would take a changed request. */
export class ModelCalls {
  private readonly transcripts = new TranscriptServer();

  constructor(private readonly run: RunState) {}

  turn(step: Step<'model'>): Promise<Fact[]> {
    const { record } = this.run;
    const preview = step.preview && { exchange: record.exchange.number };
    const input = { ...this.inputOfTurn(), preview, mayShorten: mayShorten(record) || undefined };
    const whom = record.task ? `sub-agent ${callAt(record, record.task.call).tool}` : 'the model';
    return this.ask<Replied>(ACTIVITY.model, input, MODEL_ATTEMPTS, summary(`turn ${input.turn}:`, `ask ${whom}`)).then(
      (replied) => [replied],
      this.onFailure(step, (failure) => noReply(record, failure)),
    );
  }

  diagnose(step: Step<'diagnose'>): Promise<Fact[]> {
    const { record } = this.run;
    const input: DiagnosisInput = { ...this.inputOfTurn(), probes: probesOf(record, !!record.refusal?.isTooLong) };
    return this.ask<Diagnosed>(ACTIVITY.diagnose, input, MODEL_ATTEMPTS, 'find what the provider refuses').then(
      (diagnosed) => afterDiagnosis(record, diagnosed),
      this.onFailure(step, (failure) => [giveUp(record, failure)]),
    );
  }

  compact(step: Step<'compact'>): Promise<Fact[]> {
    const { record } = this.run;
    const request = transcriptOf({ kind: 'model', prompt: summaryPrompt(record, step.keep) });
    const input = {
      turn: record.turn,
      model: step.model,
      attended: isConversation(record) || undefined,
      ...this.transcripts.offer({ transcript: 'summary' }, request),
    };
    const attempts = step.neededFor === 'window' ? MODEL_ATTEMPTS : SUMMARY_ATTEMPTS;
    return this.ask<Replied>(ACTIVITY.summary, input, attempts, 'summarise the old turns').then(
      (replied) => [compacted(record, step, replied)],
      this.onFailure(step, ({ cause, reason }) => notCompacted(record, step, reason, cause !== 'other')),
    );
  }

  private inputOfTurn(): ModelInput {
    const { record } = this.run;
    const { model, ...request } = requestOfTurn(record);
    const name = {
      transcript: record.task ? 'subagent' : undefined,
      revision: transcriptInUse(record).revision || undefined,
    } as const;
    const attended = isConversation(record) || undefined;
    return { turn: record.turn + 1, model, attended, ...this.transcripts.offer(name, request) };
  }

  private ask<Result>(activity: string, input: ModelInput, maximumAttempts: number, summary: string): Promise<Result> {
    return this.run.interruptible(() =>
      scheduleActivity<Result>(activity, [input], {
        startToCloseTimeout: MODEL_ACTIVITY_MS,
        heartbeatTimeout: SILENCE_MS,
        retry: { initialInterval: '1s', maximumInterval: '2m', maximumAttempts },
        cancellationType: 'TRY_CANCEL',
        summary,
      }),
    );
  }

  /** A cancel or an interrupt is no failure, and the loop deals with it. */
  private onFailure(step: RequestStep, toFacts: (failure: NoReply) => Fact[]) {
    const sentAt = Date.now();
    return (error: unknown): Fact[] => {
      if (!isCancellation(error) || !this.run.halted) return toFacts(whyNoReply(error));
      return error instanceof ActivityFailure ? [abandoned(this.run.record, step, Date.now() - sentAt)] : [];
    };
  }
}

import { ActivityFailure, isCancellation, scheduleActivity } from '@temporalio/workflow';
import { MODEL_ACTIVITY_MS, SILENCE_MS } from '../../core/calls/timing.js';
import { abandoned, type RequestStep } from '../../core/estimate.js';
import { transcriptOf } from '../../core/question.js';
import { callAt, transcriptInUse } from '../../core/record/record.js';
import { compacted, notCompacted, summaryPrompt } from '../../core/transcript/compaction.js';
import { noReply, requestOfTurn } from '../../core/turn.js';
import type { Fact, Replied, Step } from '../../format/facts.js';
import { ACTIVITY, MODEL_ATTEMPTS, type ModelInput, TOO_LONG } from '../../format/protocol.js';
import { causeOf } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';
import { TranscriptServer } from '../transcript-server.js';

/** The run can go on without a summary, so it does not wait out an outage for one. */
const SUMMARY_ATTEMPTS = 4;

/** Asks a model for the next turn, or for a summary of the old ones. */
export class ModelCalls {
  private readonly transcripts = new TranscriptServer();

  constructor(private readonly run: RunState) {}

  turn(step: Step<'model'>): Promise<Fact[]> {
    const { record } = this.run;
    const { model, ...request } = requestOfTurn(record);
    const subagent = record.task && callAt(record, record.task.call).tool;
    const name = {
      transcript: subagent ? 'subagent' : undefined,
      revision: transcriptInUse(record).revision || undefined,
    } as const;
    const preview = step.preview && { exchange: record.exchange.number };
    const input = { turn: record.turn + 1, model, preview, ...this.transcripts.offer(name, request) };
    const label = summary(`turn ${input.turn}:`, subagent ? `ask sub-agent ${subagent}` : 'ask the model');
    return this.ask(ACTIVITY.model, input, MODEL_ATTEMPTS, label).then(
      (replied) => [replied],
      this.onFailure(step, ({ type, message }) => noReply(record, step, message, type === TOO_LONG)),
    );
  }

  compact(step: Step<'compact'>): Promise<Fact[]> {
    const { record } = this.run;
    const request = transcriptOf({ kind: 'model', prompt: summaryPrompt(record, step.keep) });
    const input = {
      turn: record.turn,
      model: step.model,
      ...this.transcripts.offer({ transcript: 'summary' }, request),
    };
    return this.ask(ACTIVITY.summary, input, SUMMARY_ATTEMPTS, 'summarise the old turns').then(
      (replied) => [compacted(record, step, replied)],
      this.onFailure(step, ({ message }) => notCompacted(step, message)),
    );
  }

  private ask(activity: string, input: ModelInput, maximumAttempts: number, summary: string): Promise<Replied> {
    return this.run.interruptible(() =>
      scheduleActivity<Replied>(activity, [input], {
        startToCloseTimeout: MODEL_ACTIVITY_MS,
        heartbeatTimeout: SILENCE_MS,
        retry: { initialInterval: '1s', maximumInterval: '2m', maximumAttempts },
        cancellationType: 'TRY_CANCEL',
        summary,
      }),
    );
  }

  /** A cancel or an interrupt is no failure, and the loop deals with it. */
  private onFailure(step: RequestStep, toFact: (cause: ReturnType<typeof causeOf>) => Fact) {
    const sentAt = Date.now();
    return (error: unknown): Fact[] => {
      if (!isCancellation(error) || !this.run.halted) return [toFact(causeOf(error))];
      return error instanceof ActivityFailure ? [abandoned(this.run.record, step, Date.now() - sentAt)] : [];
    };
  }
}

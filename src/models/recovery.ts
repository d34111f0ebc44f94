// The requests with which a run gets past a refusal. A provider charges nothing for one that it refuses, and each search
// stops at the first that it takes, so a search costs about as much as one request.

import { addUsage } from '../core/record/usage.js';
import type { NoReply } from '../core/refusals.js';
import { messagesOfProbe } from '../core/transcript/omissions.js';
import { shortenedTo } from '../core/transcript/summary-prompt.js';
import type { Diagnosed } from '../format/facts.js';
import { byteLength } from '../format/limits.js';
import { type Completion, NO_USAGE } from '../format/messages.js';
import type { Probe } from '../format/remedies.js';
import { isModelFailure, type ModelRequest, questionRequest } from './model.js';

type Request = Omit<ModelRequest, 'signal'>;
export type Ask = (request: Request) => Promise<Completion>;

/** A request for a summary is halved until it is taken, or is this small. */
const SMALLEST_SUMMARY_BYTES = 2000;

export function causeOf(error: unknown): NoReply['cause'] {
  const { tooLong = false, refused = false } = isModelFailure(error) ? error.advice : {};
  return tooLong ? 'too long' : refused ? 'refused' : 'other';
}

/** Undefined if the provider refuses the request. An outage is thrown, so that nothing is set aside for it. */
const unlessRefused = (asked: Promise<Completion>) =>
  asked.catch((error: unknown) => (causeOf(error) === 'other' ? Promise.reject(error) : undefined));

/** Sends each probe in the place of a refused turn, until one is taken. Nothing is done with its reply. */
export async function diagnose(ask: Ask, turn: Request, probes: readonly Probe[]): Promise<Diagnosed> {
  let usage = NO_USAGE;
  for (const [index, probe] of probes.entries()) {
    const transcript: Request['transcript'] = async (options) => {
      const { tools, messages } = await turn.transcript(options);
      return { tools, messages: messagesOfProbe(messages, probe) };
    };
    const reply = await unlessRefused(ask({ ...turn, transcript }));
    usage = addUsage(usage, reply?.usage ?? NO_USAGE);
    if (reply && !reply.unusable?.early) return { type: 'diagnosed', remedy: probe.remedy, probes: index + 1, usage };
  }
  return { type: 'diagnosed', remedy: null, probes: probes.length, usage };
}

/** Asks for a summary, with less and less of the old turns while the request does not fit. */
export async function summarise(ask: Ask, prompt: string, about: { turn: number; model?: string | undefined }) {
  let usage = NO_USAGE;
  for (let bytes = byteLength(prompt), text = prompt; ; text = shortenedTo(prompt, bytes)) {
    bytes /= 2;
    const isLast = bytes < SMALLEST_SUMMARY_BYTES;
    const asked = ask(questionRequest({ kind: 'model', prompt: text, ...about }));
    const reply = await (isLast ? asked : unlessRefused(asked));
    usage = addUsage(usage, reply?.usage ?? NO_USAGE);
    if (reply && (isLast || !reply.unusable?.early)) return { ...reply, usage };
  }
}

// Claude Code's transcripts, and what it prints with `--output-format stream-json`. Each entry wraps one of
// Anthropic's messages, or is bookkeeping.
import { z } from 'zod';
import { isObject, type Json, type JsonObject } from '../../basics/json.js';
import { anthropicBlock, anthropicMessage } from './anthropic.js';
import { unknown } from './fields.js';
import { contentOf, NOTHING, type Reader, type Said } from './form.js';

const BOOKKEEPING = [
  ...['summary', 'file-history-snapshot', 'queue-operation', 'custom-title', 'ai-title', 'last-prompt', 'tag'],
  ...['agent-name', 'agent-color', 'agent-setting', 'permission-mode', 'mode', 'pr-link', 'worktree-state'],
  ...['bridge-session', 'rate_limit_event'],
  // These repeat what whole messages say.
  ...['stream_event', 'tool_progress', 'tool_use_summary'],
];

const spoken = z
  .object({
    type: z.enum(['user', 'assistant']),
    message: anthropicMessage,
    isMeta: z.boolean().nullish(),
    isCompactSummary: z.boolean().nullish(),
    isApiErrorMessage: z.boolean().nullish(),
  })
  .transform(({ message, isMeta, isCompactSummary, isApiErrorMessage }): Said => {
    if (!isMeta && !isCompactSummary && !isApiErrorMessage) return message;
    // Claude Code wrote these texts itself.
    const pieces = message.pieces.filter(({ kind }) => kind === 'call' || kind === 'result');
    return pieces.length > 0 ? { ...message, pieces } : NOTHING;
  });

/** What the user types while Claude works is kept only as an attachment. */
const attachment = z
  .object({
    type: z.literal('attachment'),
    attachment: z.object({ type: z.string(), prompt: contentOf(anthropicBlock) }),
  })
  .transform(
    ({ attachment: { type, prompt } }): Said =>
      type === 'queued_command' ? { role: 'user', pieces: prompt } : NOTHING,
  );

/** Some versions repeat a sub-agent's entries as progress. */
const progress = z
  .object({
    type: z.literal('progress'),
    data: z.object({ message: z.preprocess((given) => (isObject(given) ? given : undefined), spoken.optional()) }),
  })
  .transform(({ data }) => data.message ?? NOTHING);

/** The sub-agent whose conversation an entry belongs to, if it is not the session's own. */
export function subagentOf(entry: JsonObject): Json | undefined {
  if (entry.type === 'progress' && isObject(entry.data) && isObject(entry.data.message))
    return entry.data.agentId ?? entry.parentToolUseID ?? 'sidechain';
  return entry.isSidechain ? (entry.agentId ?? 'sidechain') : (entry.parent_tool_use_id ?? undefined);
}

export const claudeCode: Reader = {
  form: 'Claude Code transcript',
  claims: (entry) =>
    !('role' in entry) &&
    (['user', 'assistant', 'attachment', 'progress', ...BOOKKEEPING].includes(String(entry.type)) ||
      'parentUuid' in entry ||
      'subtype' in entry),
  schema: z.discriminatedUnion(
    'type',
    [
      spoken,
      attachment,
      progress,
      z.object({ type: z.enum([...BOOKKEEPING, 'system', 'result']) }).transform(() => NOTHING),
    ],
    unknown('an entry of the type'),
  ),
};

import type { Agent } from '../../api/define-agent.js';
import { deepFreeze } from '../../basics/json.js';
import { closing, type Fact } from '../../format/facts.js';
import type { Completion } from '../../format/messages.js';
import * as notices from '../notices.js';
import { isStopping, latestCalls } from '../record/record.js';
import { closingTask } from '../stopping.js';
import { Chain, type JudgeInput } from './chain.js';
import { settleText } from './settle-text.js';

/** Whether a reply's text may reach the user while the model is still writing it. */
export const mayPreview = ({ streamUnjudged, hooks, output }: Agent): boolean =>
  !output && (streamUnjudged || hooks.every((hook) => !hook.reply || hook.holdsText === false));

/** Runs the `reply` hooks, before any of the reply's calls is judged. */
export function judgeReply(given: JudgeInput, { message, unusable }: Completion): Fact[] {
  const { record } = given;
  const { settings, delegation } = record;
  // A chat goes on after this, and the model must not think that the user has read the text.
  const unread = { type: 'reviewed', accepted: false, ...(settings.chat && { text: notices.UNSEEN_REPLY }) } as const;
  if (unusable && !settings.chat && !delegation) return [{ ...unread, hooks: [] }, closing(unusable)];
  if (isStopping(record)) return [{ ...unread, hooks: [] }];

  const calls = latestCalls(record);
  const written = calls.flatMap(({ tool, args, kind }) => (kind === 'answer' ? [] : { tool, args }));
  // Nobody reads an unusable reply, and a typed answer is judged later. Their tokens and their time still count.
  const onlyCounts = unusable || (calls.length > 0 && written.length === 0 && !message.content);
  const hooks = given.agent.hooks.filter((hook) => !onlyCounts || hook.holdsText === false);
  const chain = new Chain({ ...given, agent: { ...given.agent, hooks } }, 'reply');
  const replaced = settleText(chain, message.content ?? '', (hook, text, run) =>
    hook.reply?.(deepFreeze({ text, calls: written }), run),
  );
  const wanted = chain.wanted();
  if (wanted) return wanted;
  if (unusable) return [{ ...unread, hooks: chain.records }, closingTask(record, unusable), ...chain.consequence()];

  const reviewed = { type: 'reviewed', hooks: chain.records, ...replaced } as const;
  const { answerTool } = settings;
  if (!chain.block && answerTool && !delegation && calls.length === 0) {
    return [{ ...reviewed, accepted: false, objection: notices.answerThrough(answerTool) }];
  }
  if (!chain.block) return [{ ...reviewed, accepted: true }];

  const consequence = chain.consequence();
  const mustBeTold = calls.length === 0 && consequence.length === 0;
  return [
    { ...reviewed, accepted: false, ...(mustBeTold && { objection: notices.objection(chain.reason) }) },
    ...calls.map(({ position, tool }): Fact => {
      const answer = notices.blocked(tool, chain.reason);
      return { type: 'refused', call: position, hooks: [], status: 'vetoed', answer };
    }),
    ...consequence,
  ];
}

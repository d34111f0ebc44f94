import type { Agent } from '../../api/define-agent.js';
import { deepFreeze } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import type { Completion } from '../../format/messages.js';
import * as notices from '../notices.js';
import { callsInHand } from '../record/record.js';
import { refusedByModel } from '../refusals.js';
import { closing, endedScope, isConversation, workingScope } from '../scopes/scope.js';
import { Chain, type JudgeInput } from './chain.js';
import { settleText } from './settle-text.js';

/** Whether a reply's text may reach the user while the model is still writing it. */
export const mayPreview = ({ streamUnjudged, hooks, output }: Agent): boolean =>
  !output && (streamUnjudged || hooks.every((hook) => !hook.reply || hook.holdsText === false));

/** Runs the `reply` hooks, before any of the reply's calls is judged. */
export function judgeReply(given: JudgeInput, { message, unusable }: Completion): Fact[] {
  const { record } = given;
  const { settings, task } = record;
  // A conversation goes on after this, and the model must not think that the user has read the text.
  const unread = {
    type: 'reviewed',
    accepted: false,
    ...(isConversation(record) && { text: notices.UNSEEN_REPLY }),
  } as const;
  const scope = workingScope(record);
  const cutShort = unusable && closing(scope, { ended: unusable.ended, reason: unusable.reason });
  if (cutShort && scope === 'run') return [{ ...unread, hooks: [] }, cutShort];
  if (endedScope(record)) return [{ ...unread, hooks: [] }];

  const calls = callsInHand(record);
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
  const consequence = chain.consequence();
  if (cutShort) {
    const refused = unusable.ended === 'model_refused' && scope === 'exchange' && { omissions: refusedByModel(record) };
    return [{ ...unread, hooks: chain.records, ...refused }, cutShort, ...consequence];
  }

  const reviewed = { type: 'reviewed', hooks: chain.records, ...replaced } as const;
  const { answerTool } = settings;
  if (!chain.block && answerTool && !task && calls.length === 0) {
    return [{ ...reviewed, accepted: false, objection: notices.answerThrough(answerTool) }];
  }
  if (!chain.block) return [{ accepted: true, ...reviewed }];

  // Only a veto that ends the run leaves no later turn.
  const mustBeTold = calls.length === 0 && consequence.every((fact) => fact.type === 'closing' && fact.exchange);
  return [
    { ...reviewed, accepted: false, ...(mustBeTold && { objection: notices.objection(chain.reason) }) },
    ...calls.map(({ position, tool }): Fact => {
      const answer = notices.blocked(tool, chain.reason);
      return { type: 'refused', call: position, hooks: [], status: 'vetoed', answer };
    }),
    ...consequence,
  ];
}

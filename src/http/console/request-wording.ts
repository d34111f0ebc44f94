// What the pages say of a request: what it needs, and what truly became of it.
import { UsageError, unhandled } from '../../basics/errors.js';
import { type Json, same } from '../../basics/json.js';
import type { RequestState } from '../../client/request-state.js';
import { describeAuthority, isSamePerson } from '../../core/calls/authority.js';
import type { ApprovalRequest } from '../../format/terms.js';
import { dateOf } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import { count } from '../../trace/wording.js';
import { editedArgs } from './args-form.js';
import type { Tone } from './layout.js';
import type { Sent } from './sent-answers.js';

type Outcome = { tone: Tone; text: string };

/** Empty for a request that any one person may approve. */
export function needsOf(request: ApprovalRequest): string {
  const people = describeAuthority(request);
  const soFar = request.approvedBy?.length ? `, and has ${request.approvedBy.join(', ')}` : '';
  return people ? plain(`Needs ${people}${soFar}`) : '';
}

function whoAnswered({ by, at, answer, args, reason }: RequestState['answers'][number]): string {
  const what = answer === 'denied' ? 'Denied' : args === undefined ? 'Approved' : 'Approved with changes';
  return `${what} by ${by} at ${dateOf(at)}${reason ? ` ("${reason}")` : ''}.`;
}

export function outcomeOf(state: RequestState): Outcome {
  const { tone, text } = resultOf(state);
  return { tone, text: plain([...state.answers.map(whoAnswered), text].join(' ')) };
}

function resultOf({ request, state, call }: RequestState): Outcome {
  switch (state) {
    case 'waiting': {
      const missing = (request.count ?? 1) - (request.approvedBy?.length ?? 0);
      return { tone: 'open', text: `The call has not run. It waits for ${count(missing, 'approval')}.` };
    }
    case 'denied':
      return { tone: 'plain', text: 'The call did not run.' };
    case 'expired':
      return { tone: 'plain', text: `It expired at ${dateOf(request.deadline)}, and the call did not run.` };
    case 'withdrawn':
      return {
        tone: 'plain',
        text: `It was withdrawn${call.veto ? ` ("${call.veto.reason}")` : ''}, and the call did not run.`,
      };
    case 'approved':
      return afterApproval(call);
    default:
      return unhandled(state);
  }
}

function afterApproval({ status, veto }: RequestState['call']): Outcome {
  switch (status) {
    case 'done':
      return { tone: 'good', text: 'The call ran.' };
    case 'vetoed':
      return {
        tone: 'bad',
        text: `The call was then vetoed, and did not run.${veto ? ` ${veto.by}: ${veto.reason}` : ''}`,
      };
    case 'waiting':
      return { tone: 'open', text: 'The call has not run. It needs a further approval.' };
    case 'pending':
      return { tone: 'open', text: 'The call has not run yet. The rules or a pause may still hold it back.' };
    case 'running':
      return { tone: 'open', text: 'The call is under way, and its outcome is not known yet.' };
    case 'invalid':
    case 'skipped':
      return {
        tone: 'bad',
        text: `The call did not run, because it was ${status === 'invalid' ? 'not valid' : 'skipped'}.`,
      };
    case 'failed':
      return { tone: 'bad', text: 'The call failed.' };
    case 'unknown':
      return { tone: 'bad', text: 'The call began and gave no answer, so it became an unknown write.' };
    default:
      return unhandled(status);
  }
}

/** Whether the run has this very answer from this person, as it does when their form comes twice. */
export function isRecorded({ request, answers }: RequestState, name: string, form: URLSearchParams): boolean {
  const action = form.get('action');
  const isMeant = (args: Json) => {
    try {
      return same(args, action === 'edit' ? editedArgs(form) : request.args);
    } catch (error) {
      if (error instanceof UsageError) return false;
      throw error;
    }
  };
  return answers.some(
    ({ by, answer, args = request.args }) =>
      isSamePerson(by, name) && (action === 'deny' ? answer === 'denied' : answer === 'approved' && isMeant(args)),
  );
}

const nounOf = (form: URLSearchParams) => ({ deny: 'denial', edit: 'edit' })[String(form.get('action'))] ?? 'approval';

export const pendingText = ({ by, at, form }: Sent, isOwn: boolean): string =>
  `${isOwn ? 'Your' : `${plain(by)}'s`} ${nounOf(form)} is pending since ${dateOf(new Date(at).toISOString())}. No worker has taken it yet. It cannot be taken back, and is judged when one does.`;

/** Only a refusal proves that the run did not take an answer. */
export const refusalText = (form: URLSearchParams, error: unknown): string =>
  error instanceof UsageError
    ? `Your ${nounOf(form)} was not recorded.`
    : `Your ${nounOf(form)} is not confirmed, because Temporal failed. It may still be taken.`;

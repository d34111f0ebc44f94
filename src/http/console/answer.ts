// Carries out the form that approves, edits or denies a request.
import { UsageError } from '../../basics/errors.js';
import { editedArgs } from './args-form.js';
import { type Reply, required, type Visit, within } from './layout.js';
import { requestPage } from './request-page.js';
import { isRecorded } from './request-wording.js';
import { titleOf } from './values.js';
import { settlesWithin } from './waiting.js';

/** An answer waits for a worker, and there may be none. After this long the page shows it as pending. */
const ANSWER_WITHIN_MS = 5000;

async function send({ agents, name: by, roles }: Visit, id: string, form: URLSearchParams): Promise<void> {
  const action = form.get('action');
  if (action === 'deny') return agents.deny(id, { by, roles, reason: form.get('reason')?.trim() || undefined });
  const seen = form.has('seen') ? Number(form.get('seen')) : undefined;
  return agents.approve(id, { by, roles, seen, ...(action === 'edit' && { args: editedArgs(form) }) });
}

export async function answer(visit: Visit, form: URLSearchParams): Promise<Reply> {
  const { agents, name, sent } = visit;
  const before = await agents.request(required(form, 'id'));
  const { id } = before.request;
  const ownPage = within(visit, { request: id, sent: 'now' });
  const refuse = async (error: unknown) => ({
    ...(await requestPage(visit, id, { form, error })),
    status: error instanceof UsageError ? 409 : 502,
  });
  if (isRecorded(before, name, form)) return ownPage;

  const last = sent.last(visit, id);
  const pending = last?.state === 'pending' ? last : undefined;
  if (pending && String(pending.form) !== String(form)) {
    return refuse(new UsageError('Your earlier answer is pending, and cannot be taken back.'));
  }
  // The run would say so too, but only once it has a worker.
  const sending = () =>
    before.state === 'waiting' ? send(visit, id, form) : Promise.reject(new UsageError('It no longer waits.'));
  const own = pending ?? sent.send(visit, { view: 'approvals', id, title: titleOf(before.request), form }, sending());
  await settlesWithin(ANSWER_WITHIN_MS, own.settled);
  // The first of two clicks may have gone through another process, and have been taken meanwhile.
  if (typeof own.state === 'string' || isRecorded(await agents.request(id), name, form)) return ownPage;
  return refuse(own.state.error);
}

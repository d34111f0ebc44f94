// One unknown write's own page, and its form. A finding leads back to it, and never to another write's buttons.
import { UsageError } from '../../basics/errors.js';
import { isSamePerson } from '../../core/calls/authority.js';
import type { Resolution, UnknownWrite } from '../../format/operations.js';
import { unknownId } from '../../history/keys.js';
import { dateOf, type Html, html } from '../../trace/html.js';
import { LEFT_OUT } from '../../trace/html-calls.js';
import { withoutOriginals } from '../../trace/html-originals.js';
import { plain } from '../../trace/terminal.js';
import type { Trace } from '../../trace/types.js';
import {
  alert,
  backLink,
  form,
  notice,
  type Page,
  type Reply,
  required,
  runLinks,
  type Visit,
  within,
} from './layout.js';
import type { Sent } from './sent-answers.js';
import { owner, terms, titleOf, values } from './values.js';

/** A write that is still to be resolved, or what was found of it. */
type Found = { run: string; title: string; trace: Trace | undefined } & (
  | { write: UnknownWrite; resolution?: undefined }
  | { write?: undefined; resolution: Resolution }
);

const resolutionText = ({ happened, by, at }: Resolution) =>
  `${plain(by)} recorded at ${dateOf(at)} that it ${happened ? 'happened' : 'did not happen'}.`;

const resolutionIn = ({ by, at, form }: Sent): Resolution => ({
  by,
  at: new Date(at).toISOString(),
  happened: form.get('action') === 'happened',
});

export const findingText = (sent: Sent): string => resolutionText(resolutionIn(sent));

const callIn = (trace: Trace | undefined, id: string) =>
  trace?.turns
    .flatMap(({ calls }) => calls)
    .find(({ idempotencyKey }) => idempotencyKey && unknownId(trace.id, idempotencyKey) === id);

async function find(visit: Visit, id: string): Promise<Found | undefined> {
  const { agents, sent } = visit;
  const run = id.replace(/@[0-9a-f]+$/, '');
  // The list's own page tells of what cannot be read.
  const write = (await agents.unknowns({ onUnreadable: () => {} })).find((each) => each.id === id);
  // A write's record outlasts its run's history.
  const trace = await agents.trace(run).catch(() => undefined);
  if (write) return { run, trace, write, title: titleOf(write) };
  const [call, own] = [callIn(trace, id), sent.last(visit, id)];
  if (call?.resolution) {
    const title = own?.title ?? titleOf({ ...call, run, context: trace?.context });
    return { run, trace, resolution: call.resolution, title };
  }
  return own?.state === 'taken' ? { run, trace, resolution: resolutionIn(own), title: own.title } : undefined;
}

export async function writePage(visit: Visit, id: string, refusal?: UsageError): Promise<Page> {
  const found = await find(visit, id);
  // Of a write that is resolved and whose run is gone, only the refusal can say who resolved it.
  if (!found) throw refusal ?? new UsageError(`There is no unknown write ${id} to resolve.`, { code: 'not_found' });
  const { run, title, trace, write, resolution } = found;
  const why = resolution ? 'A finding cannot be changed.' : refusal?.message;
  const content = html`${backLink(visit)}${refusal && alert(html`<b>${title}:</b> Your finding was not recorded. ${why}`)}
${resolution && notice('plain', html`<b>${title}:</b> ${resolutionText(resolution)}`)}
<article class="card"><div class="line"><h1>${title}</h1>${write && html`<time class="badge">${dateOf(write.at)}</time>`}</div>
${write ? unresolved(visit, write, trace) : values(callIn(trace, id)?.args ?? {})}${runLinks(visit, run)}</article>`;
  return { title, content };
}

function unresolved(visit: Visit, write: UnknownWrite, trace: Trace | undefined): Html {
  const { id, agent, tool, args, idempotencyKey } = write;
  // The error as the trace page shows it. No hook has masked the record's, and only history tells if one would.
  const call = callIn(trace && withoutOriginals(trace), id);
  const clues = terms([
    ['Key', idempotencyKey],
    ['Error', call ? (call.error ?? 'The run ended before the call did.') : LEFT_OUT],
  ]);
  return html`<p>${agent} may have run ${tool}. Look for it in the system that the tool writes to, and record what you find. A finding cannot be changed.</p>
<div class="columns"><div><h2>Arguments</h2>${values(args)}${owner({ context: trace?.context, ...write })}</div><div><h2>To find it by</h2>${clues}</div></div>
<div class="answers">${form(visit, { action: 'happened', id }, html`<button>It happened</button>`)}
${form(visit, { action: 'not-happened', id }, html`<button>It did not happen</button>`)}</div>`;
}

export async function resolve(visit: Visit, form: URLSearchParams): Promise<Reply> {
  const { agents, name: by, sent } = visit;
  const id = required(form, 'id');
  const happened = form.get('action') === 'happened';
  const title = (await find(visit, id))?.title ?? plain(id);
  // The same finding from the same person is their second click.
  const unlessOwn = async (error: unknown) => {
    const { resolution } = (await find(visit, id)) ?? {};
    const isOwn = resolution?.happened === happened && isSamePerson(resolution.by, by);
    if (!(error instanceof UsageError && isOwn)) throw error;
  };
  const last = sent.last(visit, id);
  const isRepeated = last && typeof last.state === 'string' && String(last.form) === String(form);
  const own = isRepeated
    ? last
    : sent.send(visit, { view: 'unknowns', id, title, form }, agents.resolve(id, { by, happened }).catch(unlessOwn));
  await own.settled;
  if (typeof own.state === 'string') return within(visit, { write: id, sent: 'now' });
  if (!(own.state.error instanceof UsageError)) throw own.state.error;
  return { ...(await writePage(visit, id, own.state.error)), status: 409 };
}

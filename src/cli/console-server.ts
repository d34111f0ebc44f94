// Serves the console on loopback, to browsers that have opened a link with a one-time token.

import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { parse, serialize } from 'hono/utils/cookie';
import { messageOf, UsageError } from '../basics/errors.js';
import { personName } from '../core/calls/approval.js';
import { readBody } from '../http/body.js';
import { type ConsoleOptions, consoleHandler } from '../http/console/handler.js';
import { ALL_TENANTS, type ConsolePerson } from '../http/console/person.js';
import { pageResponse, problem, redirect, refuseForeign } from '../http/console/responses.js';
import { html } from '../trace/html.js';
import { LOOPBACK } from './embedded/ports.js';

/** The roles and the tenant of everybody who signs in. With no tenant they see all runs, as other commands do. */
export type PersonFlags = { role?: string[] | undefined; tenant?: string | undefined };

type Options = Omit<ConsoleOptions, 'authorize'> &
  PersonFlags & { port?: number | undefined; announce(line: string): void };

const MAX_FORM_BYTES = 4096;

const newSecret = () => randomBytes(24).toString('base64url');

const nameForm = (complaint?: string) =>
  pageResponse(
    'Sign in',
    html`<main class="card"><h1>Sign in</h1>${complaint && html`<p role="alert">${complaint}</p>`}<form method="post">
<label>Your name <span class="soft">It is recorded with each of your answers.</span>
<input name="name" required maxlength="200" autocomplete="name" autofocus></label><button class="go">Continue</button></form></main>`,
    complaint ? 400 : 200,
  );

/** Serves the console for as long as `use` runs. */
export async function withConsole<Result>(
  { port: wanted = 0, announce, role: roles, tenant = ALL_TENANTS, ...options }: Options,
  use: () => Promise<Result>,
) {
  const server = createServer();
  try {
    await once(server.listen(wanted, LOOPBACK), 'listening');
  } catch (error) {
    throw new UsageError(`The console cannot use port ${wanted}: ${messageOf(error)}`);
  }
  const { port } = server.address() as AddressInfo;
  // A browser gives all ports of a host the same cookies, so two consoles need two names.
  const cookie = `loop-veto-console-${port}`;
  const sessions = new Map<string | undefined, ConsolePerson>();
  const authorize = ({ headers }: Request) => sessions.get(parse(headers.get('cookie') ?? '', cookie)[cookie]);
  const pages = consoleHandler({ ...options, authorize });

  let token = '';
  function issueLink(label: string): void {
    token = newSecret();
    announce(`${label}: http://${LOOPBACK}:${port}/?token=${token}`);
  }

  async function handle(request: Request): Promise<Response> {
    // A site can point its own name at this machine, and a browser would then let it read these pages.
    const hosts = [LOOPBACK, 'localhost'].map((name) => new URL(`http://${name}:${port}`).host);
    if (!hosts.includes(request.headers.get('host') ?? '')) {
      return problem(403, 'Refused', `The console answers only at ${hosts.join(' and ')}.`);
    }
    if (authorize(request)) return pages(request);
    const refusal = refuseForeign(request);
    if (refusal) return refusal;
    // Nothing is awaited between the check of the token and its replacement, so it lets in one browser only.
    const form = new URLSearchParams(await readBody(request, MAX_FORM_BYTES));
    if (new URL(request.url).searchParams.get('token') !== token) {
      return problem(401, 'Not signed in', 'Open the latest link that the command printed. Each link works once.');
    }
    if (request.method !== 'POST') return nameForm();
    const name = personName.safeParse(form.get('name')).data;
    if (!name) return nameForm('Give your name, in at most 200 characters.');
    const session = newSecret();
    sessions.set(session, { name, roles, tenant });
    issueLink('Console, for another browser');
    return redirect('/', { 'set-cookie': serialize(cookie, session, { httpOnly: true, sameSite: 'Lax', path: '/' }) });
  }

  // The user's tools may run in this process, so the global `Request` and `Response` stay Node's own.
  server.on('request', getRequestListener(handle, { overrideGlobalObjects: false }));
  issueLink('Console');
  try {
    return await use();
  } finally {
    server.close().closeAllConnections();
  }
}

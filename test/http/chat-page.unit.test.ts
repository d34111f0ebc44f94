// The parts of a page that need no server: the view of a message that is tried again, and the browser entry.
import { Chat } from '@ai-sdk/react';
import { build } from 'esbuild';
import { linesOf, syncChat } from 'loop-veto/browser';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ChatView } from '../../dist/esm/http/chat/view.js';
import { ROOT } from '../support/cli.js';
import { until } from '../support/plain.js';

const textsOf = (messages) => messages.map((message) => linesOf(message).map(({ text }) => text));
const said = (role, text) => ({ type: 'said', role, text, attachments: [], recalled: false });

function viewing() {
  const view = new ChatView({});
  const record = { settings: {}, calls: [] };
  const add = (...events) => events.map((event) => view.add(event, record));
  const end = (exchange, outcome) => view.add({ type: 'exchange', exchange, outcome }, { exchange: { outcome } });
  return { view, add, end };
}

test('a message that is tried again stays one message, whose reply goes on after the calls that were done', () => {
  const { view, add, end } = viewing();
  const call = { id: 'c1', tool: 'order', args: {} };
  add({ type: 'message', exchange: 1, messageId: 'm' }, said('user', 'Go.'));
  add(
    { type: 'reviewed', accepted: true },
    { type: 'call_started', ...call },
    { type: 'call', ...call, status: 'done' },
  );
  end(1, { ended: 'failed' });
  expect(textsOf(view.snapshot().messages)[1]).toEqual(['order: done', expect.stringContaining('went wrong')]);

  add({ type: 'message', exchange: 2, messageId: 'm', again: true });
  expect([view.status, view.exchangeOf('m').number]).toEqual(['streaming', 2]);
  const retryAt = '2030-01-02T03:04:05.000Z';
  end(2, { ended: 'vetoed', retryAt });
  const reply = view.snapshot().messages[1];
  expect(reply.metadata).toEqual({ ended: 'vetoed', retryAt });
  const time = new Date('2030-01-02T03:05Z').toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' });
  expect(linesOf(reply).at(-1).text).toContain(`Try again after ${time}.`);

  add({ type: 'message', exchange: 3, messageId: 'm', again: true }, said('assistant', 'Done.'));
  end(3, { ended: 'answered' });
  const { status, messages } = view.snapshot();
  expect([status, messages.map(({ id }) => id)]).toEqual(['ready', ['m', 'm-reply']]);
  expect(textsOf(messages)).toEqual([['Go.'], ['order: done', 'Done.']]);
});

function syncing(fetch) {
  const sync = syncChat((init) => new Chat(init), { id: 'c', fetch });
  onTestFinished(sync.subscribe(() => {}));
  return sync;
}

test('a reply that a token budget ended can be tried again, and a vetoed message cannot', async () => {
  const canRetry = async (data) => {
    const reply = {
      id: 'm-reply',
      role: 'assistant',
      parts: [{ type: 'data-veto', data }],
      metadata: { ended: 'vetoed' },
    };
    const messages = [{ id: 'm', role: 'user', parts: [] }, reply];
    const sync = syncing(async () => Response.json({ status: 'ready', messages }));
    await until(() => sync.getState().status === 'ready');
    return [sync.getState().canRetry, ...textsOf([reply])[0]];
  };
  expect(await canRetry({ rule: 'r', when: 'reply', toolCallId: null, tokens: true })).toEqual([
    true,
    'The assistant has reached a usage limit. Try again later.',
  ]);
  expect(await canRetry({ rule: 'r', when: 'prompt', toolCallId: null })).toEqual([
    false,
    'Your message was vetoed by the rule r.',
  ]);
});

test('a message that a token budget ended before its hooks read it stays, to be tried again', async () => {
  const metadata = { ended: 'vetoed', retryAt: '2030-01-02T03:04:05.000Z' };
  const messages = [{ id: 'm-reply', role: 'assistant', parts: [], metadata }];
  const sync = syncing(async () => Response.json({ status: 'ready', messages }));
  sync.chat.messages = [{ id: 'm', role: 'user', parts: [{ type: 'text', text: 'Go.' }] }];
  await until(() => sync.getState().status === 'ready');
  expect([sync.chat.messages.map(({ id }) => id), sync.getState().canRetry]).toEqual([['m', 'm-reply'], true]);
});

test("a message whose answer was lost is not left as unsent, and keeps the page's own data", async () => {
  const messages = [];
  const sync = syncing(async (_url, { body }) => {
    if (!body) return Response.json({ status: 'ready', messages });
    messages.push({ id: JSON.parse(body).messages[0].id, role: 'user', parts: [{ type: 'text', text: 'Masked.' }] });
    return new Response('<h1>Bad gateway</h1>', { status: 502, headers: { 'content-type': 'text/html' } });
  });
  const seen = new Set();
  onTestFinished(sync.subscribe(() => seen.add(textsOf(sync.chat.messages).join())));
  const own = { type: 'data-cart', data: 1 };
  sync.send({ parts: [{ type: 'text', text: 'Go.' }, own] });
  await until(() => seen.has('Masked.'));
  expect(seen).toContain('Go.,Not sent. The server answered with status 502.');
  expect([sync.chat.messages[0].parts[1], sync.getState().canRetry]).toEqual([own, false]);
});

test('a stream that has gone silent is given up, and the reply is loaded', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const whole = { id: 'r', role: 'assistant', parts: [{ type: 'text', text: 'Whole.' }] };
  const snapshots = [
    { status: 'streaming', messages: [] },
    { status: 'ready', messages: [whole] },
  ];
  const sync = syncing(async (url) =>
    url.endsWith('/stream') ? new Response(new ReadableStream()) : Response.json(snapshots.shift()),
  );
  await vi.waitFor(() => expect(sync.chat.status).toBe('submitted'));
  await vi.advanceTimersByTimeAsync(30_000);
  await vi.waitFor(() => expect(textsOf(sync.chat.messages)).toEqual([['Whole.']]));
});

test('syncChat names what is wrong with its arguments', () => {
  const create = (init) => new Chat(init);
  expect(() => syncChat(new Chat({}), { id: 'c' })).toThrow(/takes a function first/);
  expect(() => syncChat(create)).toThrow(/needs the chat's `id`/);
  expect(() => syncChat(create, { id: 'c', apy: '/' })).toThrow(/Did you mean "api"/);
});

test('the browser entry bundles for a browser, with no framework and nothing of Node or Temporal', async () => {
  const stdin = { contents: "export * from 'loop-veto/browser';", resolveDir: ROOT };
  const { metafile } = await build({ stdin, bundle: true, write: false, metafile: true, format: 'esm' });
  const packages = Object.keys(metafile.inputs).flatMap((file) => /node_modules\/([^/]+)/.exec(file)?.[1] ?? []);
  expect(packages).toEqual(['fastest-levenshtein']);
});

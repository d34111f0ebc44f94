// No handler is told where it is mounted, so a mount path or a chat's id may be a word of the handler's own routes.
import { Chat } from '@ai-sdk/react';
import { syncChat } from 'loop-veto/browser';
import { chatRunId, consoleHandler, mcpHandler } from 'loop-veto/http';
import { expect, onTestFinished } from 'vitest';
import { JSON_TYPE, linesOf, open, userSays, writing } from '../support/chat-site.js';
import { gate, test, until } from '../support/lab.js';
import { mcpClient, REVISIONS, urlOf } from '../support/mcp-clients.js';
import { order, turns } from '../support/shop.js';

const WORDS = ['messages', 'stream', 'stop', 'answer'];
const SITE = 'http://127.0.0.1';

test.for(WORDS)(
  'a page at /api/%s loads, sends, answers and stops, with each word as its id',
  async (word, { lab }) => {
    const hooks = (lv) => [lv.approval({ name: 'confirm', tool: 'order', from: 'user' })];
    const site = await open(lab, { hooks, replies: [...turns(order(1)), ...turns(order(2))] });
    const api = `${SITE}/api/${word}`;
    const visit = async (id) => {
      const sync = syncChat((init) => new Chat(init), { id, api, fetch: site.fetch });
      onTestFinished(sync.subscribe(() => {}));
      const reach = (status) => until(() => sync.getState().error ?? sync.getState().status === status);
      const ask = async (text) => {
        await reach('ready');
        sync.send({ text });
        await reach('waiting');
        expect(sync.getState().error).toBeUndefined();
        return sync.chat.lastMessage.parts.find((part) => part.approval).approval.id;
      };
      await sync.chat.addToolApprovalResponse({ id: await ask('One.'), approved: true });
      await until(() => linesOf(sync.chat).includes('Done.'));
      const second = await ask('Two.');
      await sync.stop();
      await until(async () => (await lab.client.request(second)).state === 'withdrawn');
      expect((await site.fetch(`${api}/${id}/stream`)).status).toBeLessThan(300);
      expect(linesOf(sync.chat).slice(0, 2)).toEqual(['One.', 'tool-order 1 output-available']);
    };
    await Promise.all(WORDS.map(visit));
  },
);

test('a broken message to /api/stop is refused, and does not stop the chat "api"', async ({ lab }) => {
  const [asked, refused] = [gate(), gate()];
  const model = writing(['Hi.'], () => {
    asked.open();
    return refused;
  });
  const site = await open(lab, { model });
  const body = JSON.stringify({ id: 'api', messages: [userSays('Go.')] });
  const post = (body) => site.fetch(`${SITE}/api/stop`, { method: 'POST', headers: JSON_TYPE, body });
  const replying = post(body).then((response) => response.text());
  await asked;
  const broken = await post(body.slice(0, -1));
  refused.open();
  expect([broken.status, await broken.text()]).toEqual([400, 'The request is not JSON.']);
  await replying;
  expect((await lab.client.exchange(chatRunId(lab.name, 'ada', 'api'), 1)).output).toBe('Hi.');

  const put = await site.fetch(`${SITE}/api/messages`, { method: 'PUT' });
  expect([put.status, await put.text()]).toEqual([405, 'This address takes GET or POST.']);
});

test("the console and the MCP handler answer at paths that end in their own words or the chat's", async ({ lab }) => {
  const { agent } = lab.toolset({});
  const pages = consoleHandler({ agents: lab.client, authorize: () => ({ name: 'Ada' }) });
  const url = await urlOf(mcpHandler({ agents: lab.client, agent, authorize: () => ({ user: 'a', session: 'b' }) }));
  for (const word of [...WORDS, 'approvals', 'pauses', 'trace', 'sse']) {
    const page = await pages(new Request(`${SITE}/api/${word}?view=unknowns`));
    expect([page.status, await page.text()]).toEqual([200, expect.stringContaining('<h1>Unknown writes')]);
    for (const revision of REVISIONS) {
      const { client } = await mcpClient(revision, { url: new URL(`/api/${word}`, url) });
      expect((await client.listTools()).tools).toHaveLength(3);
    }
  }
});

import { AgentClient } from 'loop-veto/client';
import { consoleHandler } from 'loop-veto/http';
import { expect } from 'vitest';
import { agentOf, test } from '../support/lab.js';

test('the client and the console refuse an option that they do not know, and suggest the nearest', async ({ lab }) => {
  const { client, name, temporal } = lab;
  const by = 'Ann';
  const slips = [
    ['stream', () => new AgentClient(temporal, { streams: undefined })],
    ['taskQueue', () => client.start(name, { prompt: 'Go.', taskqueue: 'other' })],
    ['messageId', () => client.chat(name, { id: name, message: 'Go.', messageID: '1', signal: AbortSignal.abort() })],
    ['after', () => client.follow(name, { afer: '1.0' }).next()],
    ['messageId', () => client.send(name, 'Go.', { messageID: '1' })],
    ['attachments', () => client.post(name, 'Go.', { attachment: [] })],
    ['agent', () => client.approvals({ agents: name })],
    ['args', () => client.approve(`${name}#1`, { by, arg: {} })],
    ['reason', () => client.deny(`${name}#1`, { by, reasons: 'No.' })],
    ['vetoed', () => client.runs({ veto: true }).next()],
    ['agent', () => client.unknowns({ agents: name })],
    ['happened', () => client.resolve(`${name}@00`, { by, happened: true, hapened: false })],
    ['tool', () => client.pause(name, { by, tools: 'order' })],
    ['tool', () => client.resume(name, { by, tools: 'order' })],
    ['agent', () => client.pauses({ agents: name })],
    ['until', () => client.audit({ since: '1h', untill: '1m' }).next()],
    ['onUnreadable', () => client.budgets({ onUnreadble() {} })],
    ['since', () => client.backtest(agentOf({ name }), { sinse: '1h' })],
    ['ui', () => consoleHandler({ agents: client, authorize: () => null, UI: 'http://localhost' })],
  ];
  for (const [meant, slip] of slips) {
    await expect.soft(Promise.resolve().then(slip), String(slip)).rejects.toMatchObject({
      name: 'UsageError',
      message: expect.stringContaining(`Did you mean "${meant}"?`),
    });
  }
});

test('`follow` refuses a signal in the place of its options, where it would stop nothing', async ({ lab }) => {
  await expect(lab.client.follow(lab.name, AbortSignal.abort()).next()).rejects.toThrow('{ signal }');
});

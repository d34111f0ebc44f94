// Each recorded handover stands for a user's chat that rolls over while its workers are being upgraded.
import path from 'node:path';
import { Client } from '@temporalio/client';
import { AgentClient, toTrace } from 'loop-veto/client';
import { beforeAll, expect, test } from 'vitest';
import { ACCOUNT, clerkWorker } from '../support/clerk.js';
import { connection, until } from '../support/lab.js';
import { callsOf } from '../support/shop.js';
import { executionsOf, nameOf, ranIn, runsOf, startOf } from './recorded.js';

/** What each message of a run orders in the end. An approver makes each 10 a 5. */
const ORDERS = {
  'handed-unknown': [[1, 3], [5]],
  'handed-answer': [[5]],
  'handed-task': [[1, 2, 4]],
  'handed-interrupt': [[5]],
};

const handovers = runsOf('clerk').flatMap((file) =>
  executionsOf(file).flatMap((history, index, all) => {
    if (index === 0) return [];
    const { input, memo } = startOf(history);
    const { seconds, nanos } = history.events[0].eventTime;
    const handedAt = Number(seconds) * 1000 + nanos / 1e6;
    return {
      ...{ name: nameOf(file).replace(/json$/, index + 1), id: path.basename(file, '.json'), input, memo, handedAt },
      stored: JSON.parse(Buffer.from(input.payloads[0].data).toString()).handover,
      ranBefore: ranIn(file).filter(({ at }) => at <= handedAt),
      wasWithdrawn: callsOf(toTrace(all.slice(0, index))).some(
        (call) => call.approvals[0] && call.status === 'skipped',
      ),
    };
  }),
);

const CONTINUE_AS_NEW = 10;

let [client, clerk] = [];
beforeAll(async () => {
  client = new AgentClient(new Client({ connection: await connection() }));
  clerk = await clerkWorker({ connection: await connection() });
  const running = clerk.worker.run();
  return () => Promise.all([clerk.worker.shutdown(), running]);
});

/** No amount or duration in a handover is as large as this time. */
const EARLIEST_TIME = Date.UTC(2020, 0);

/** The input as if it were handed over just now. With its recorded times, every request in it would have expired. */
function movedToNow({ payloads: [payload] }, handedAt) {
  const since = Math.round(Date.now() - handedAt);
  const move = (_, value) => (typeof value === 'number' && value > EARLIEST_TIME ? value + since : value);
  const moved = JSON.parse(Buffer.from(payload.data).toString(), move);
  return { payloads: [{ ...payload, data: Buffer.from(JSON.stringify(moved)) }] };
}

/** No caller can start a run with a handover, so this plays a worker whose workflow continues as the agent's. */
async function continueAsClerk({ id, input, memo, handedAt }) {
  const { workflowService: service } = client.temporal;
  const [namespace, taskQueue] = ['default', { name: `before-${id}` }];
  await client.temporal.workflow.start('before', { workflowId: id, taskQueue: taskQueue.name });
  const { taskToken } = await service.pollWorkflowTaskQueue({ namespace, taskQueue });
  const next = {
    workflowType: { name: 'clerk' },
    taskQueue: { name: 'clerk' },
    input: movedToNow(input, handedAt),
    memo,
  };
  const commands = [{ commandType: CONTINUE_AS_NEW, continueAsNewWorkflowExecutionCommandAttributes: next }];
  await service.respondWorkflowTaskCompleted({ namespace, taskToken, commands });
}

const quantitiesOf = (calls) => calls.flatMap(({ tool, args }) => (tool === 'order' ? args.quantity : []));
const isNotice = (words) => (message) => message.role === 'user' && message.content.includes(words);

test('the handovers of the release hold each state that is hard to carry over', () => {
  const stored = handovers.map((each) => each.stored).filter(({ format }) => format === 2);
  const statesIn = ({ answer, record: { calls, delegation, messages, object, deferred } }) => ({
    unknown: calls.some(({ status }) => status === 'unknown'),
    waiting: deferred !== null && !answer,
    answered: answer?.type === 'answered',
    late: calls.some(({ late, status }) => late && status === 'done'),
    task: delegation !== null && calls.slice(...delegation.main.inHand).some(({ status }) => status === 'pending'),
    summary: messages.some(isNotice('replaced by this summary')),
    typed: object?.text === 'Done.',
    copied: JSON.stringify(calls).includes(ACCOUNT) && !JSON.stringify(messages).includes(ACCOUNT),
    illFormed: messages.some(({ role }, index) => role === 'tool' && messages[index - 1].role === 'user'),
  });
  const states = stored.map(statesIn);
  expect(Object.keys(states[0]).filter((state) => !states.some((each) => each[state]))).toEqual([]);
});

test.for(handovers)('$name goes on under this worker', async (handover, { onTestFinished }) => {
  const { id, stored, ranBefore, wasWithdrawn } = handover;
  const say = (message) => client.chat('clerk', { id, message });
  const lastTold = () => clerk.requests.at(-1).body.messages.findLast(({ role }) => role === 'tool').content;
  for (const list of [clerk.ran, clerk.requests]) list.length = 0;
  await continueAsClerk(handover);
  onTestFinished(() => client.temporal.workflow.getHandle(id).terminate());

  expect(await say('Hello')).toMatchObject({ ended: 'no_tool_calls', object: { text: 'Done.' } });
  const ordered = wasWithdrawn ? [] : ORDERS[id].slice(0, stored.inbox.ids.length).flat();
  const isAnswered = stored.answer || stored.arrivals?.some(({ type }) => type === 'answered');
  if (ordered.includes(5) && !isAnswered && !quantitiesOf(ranBefore).includes(5)) {
    const request = await until(async () => (await client.approvals({ agent: 'clerk' })).find(({ run }) => run === id));
    await client.approve(request.id, { by: 'lead', args: { ...request.args, quantity: 5 } });
  }
  await say('Hello');
  expect(quantitiesOf([...ranBefore, ...clerk.ran])).toEqual(ordered);

  await say('order 99');
  expect(lastTold()).toContain(`${ordered.reduce((sum, each) => sum + each, 0)} of 40 used`);
  if (ordered.includes(3)) {
    await say('order 3');
    expect(lastTold()).toContain('was made before and may have happened');
  }
  await say('Summarise');
  const { effects, unknown } = await say('Hello');
  expect(quantitiesOf([...ranBefore, ...clerk.ran])).toEqual(ordered);
  expect([effects, unknown].map((calls) => quantitiesOf(calls).sort())).toEqual([
    ordered.filter((n) => n !== 3),
    ordered.filter((n) => n === 3),
  ]);

  expect(clerk.requests.at(-1).body.messages.some(isNotice('replaced by this summary'))).toBe(true);
  expect(clerk.requests.flatMap(({ complaint }) => complaint ?? [])).toEqual([]);
  // Format 2 wrote a call's real arguments into its notices. Those stay as they were sent, and nothing joins them.
  const sent = stored.format === 2 ? stored.record.messages.filter(isNotice(ACCOUNT)) : [];
  const forms = sent.flatMap(({ content }) => [content, JSON.stringify(content)]);
  const texts = clerk.requests
    .flatMap(({ body }) => body.messages)
    .map((message) => ({
      ...message,
      content: forms.reduce((text, form) => text?.replace(form, ''), message.content),
    }));
  expect(texts.filter((message) => JSON.stringify(message).includes(ACCOUNT))).toEqual([]);
});

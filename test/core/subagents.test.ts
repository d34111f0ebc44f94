import { liveModel } from 'loop-veto/worker';
import { describe, expect } from 'vitest';
import { gate, test, until } from '../support/lab.js';
import { asks, providerOf, reply, says } from '../support/provider.js';
import { askFirst, order, turns } from '../support/shop.js';

const buy = (task = 'Buy some.') => ({ tool: 'buyer', args: { task } });

const extra = (_lv, shop, { tools = ['order', 'look'] }) => ({
  ...shop,
  subagents: { buyer: { description: 'Buys things.', instructions: 'Buy.', tools, model: 'small' } },
});
const modelOf = ({ baseUrl }) => liveModel({ baseUrl, model: 'large', apiKey: '' });
const say = (lab, message) => lab.client.chat(lab.name, { id: lab.name, message });

describe.concurrent('on a worker, a sub-agent', () => {
  test('reads its own transcript, tools and model, task after task', async ({ lab }) => {
    const provider = await providerOf(
      ...[
        asks(buy('First.'), buy('Second.')),
        asks(order(1)),
        says('One.'),
        asks(order(2)),
        says('Two.'),
        says('Done.'),
      ],
    );
    await lab.worker({ model: modelOf(provider), extra });
    const { result } = await lab.run({ model: modelOf(provider), extra });
    expect(result).toMatchObject({ output: 'Done.', turns: 6, usage: { output: 120 } });
    const sent = provider.requests.map(({ body: { model, tools, messages } }) => [
      ...[model, tools.map((tool) => tool.function.name).join()],
      messages.map(({ content }) => content ?? '-').join(' '),
    ]);
    expect(sent).toEqual([
      ['large', 'order,pay,look,buyer', 'Be brief. Go.'],
      ['small', 'order,look', 'Buy. First.'],
      ['small', 'order,look', 'Buy. First. - did 1'],
      ['small', 'order,look', 'Buy. Second.'],
      ['small', 'order,look', 'Buy. Second. - did 2'],
      ['large', 'order,pay,look,buyer', 'Be brief. Go. - One. Two.'],
    ]);
  });

  test.for([
    ['failed', { status: 401, body: { error: { message: 'Bad key.' } } }],
    ['truncated', reply({ content: 'I bou' }, 'length')],
  ])('whose model has %s ends only its task', async ([ended, response], { lab }) => {
    const provider = await providerOf(asks(buy()), asks(order(1)), response, says('Done.'));
    const { result } = await lab.run({ model: modelOf(provider), extra });
    expect(result.output).toBe('Done.');
    expect(provider.requests[3].body.messages.at(-1).content).toMatch(
      new RegExp(`ended ${ended}.*order \\{"quantity":1`, 's'),
    );
  });

  test("asks in the run's name, across a deploy", async ({ lab }) => {
    const setup = { replies: [...turns(buy(), order(4)), 'Bought.'], extra, hooks: askFirst };
    await lab.worker(setup);
    const first = say(lab, 'Buy.');
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length > 0);
    await lab.deploy(setup);
    await lab.client.approve(lab.name, { by: 'Ada' });
    expect((await first).output).toBe('Bought.');
    expect(lab.quantities).toEqual([4]);
  });

  test('loses a tool that a deploy takes from it', async ({ lab }) => {
    const setup = { replies: [...turns(buy(), order(4)), 'Failed.'], extra, hooks: askFirst };
    await lab.worker(setup);
    const { id, result } = await lab.start();
    await lab.event(id, 'approval');
    await lab.deploy({ ...setup, params: { tools: ['look'] } });
    await lab.client.approve(id, { by: 'Ada' });
    expect(await result()).toMatchObject({ output: 'Failed.', effects: [] });
  });

  test('is cancelled with its run, once its write has landed', async ({ lab }) => {
    const landing = gate();
    await lab.worker({ replies: turns(buy(), [order(1), order(2)]), extra, tools: { order: () => landing } });
    const { id, result } = await lab.start();
    await until(() => lab.ran.length > 0);
    await lab.client.cancel(id);
    landing.open('ok');
    await expect(result()).rejects.toMatchObject({
      ended: 'cancelled',
      progress: { effects: [order(1)], unknown: [] },
    });
  });

  test('is interrupted with its exchange, and the chat goes on', async ({ lab }) => {
    const provider = await providerOf(asks(buy(), order(9)), asks(order(1)), says('Yes?'));
    await lab.worker({ model: modelOf(provider), extra, hooks: askFirst });
    const first = say(lab, 'Buy.');
    await until(async () => (await lab.client.approvals({ agent: lab.name })).length > 0);
    await lab.client.interrupt(lab.name);
    expect([(await first).ended, (await say(lab, 'Stop.')).output]).toEqual(['interrupted', 'Yes?']);
    expect(provider.requests[2].body.messages[3].content).toMatch(/ended interrupted.*It changed nothing/s);
    expect(lab.ran).toEqual([]);
  });
});

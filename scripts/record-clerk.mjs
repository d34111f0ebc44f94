// The scripts of `record-histories.mjs` for the agent in test/fixtures/clerk. Most leave their run open.
import { setTimeout as sleep } from 'node:timers/promises';
import { createJiti } from 'jiti';

const { ACCOUNT, clerkWorker } = await createJiti(import.meta.url).import('../test/support/clerk.ts');

/** As often as a run may, so that there is a handover before nearly every turn. */
const ROLLOVER = { rollover: { afterEvents: 20 } };

async function until(find) {
  for (; ; await sleep(100)) {
    const found = await find();
    if (found) return found;
  }
}

/** The request of the first message waits while the conversation goes on. */
async function defer(run, next) {
  const first = run.say('order 10');
  const request = await run.request();
  const second = next();
  await first;
  return { request, second };
}

async function interruptPausedRetry(run) {
  const paused = run.pauseRetry();
  const { second } = await defer(run, () => run.say('pay 7'));
  await paused;
  await run.interrupt();
  await second;
  await run.resume();
  // Format 2 could leave a transcript here that no provider accepts.
  await run.say('Hello').catch(() => {});
}

async function queueBehindApproval(run) {
  await run.start('order 10');
  const request = await run.request();
  await run.post('order 1');
  return request;
}

/** Each is the options of its run, and what is done to it. */
export const CLERK_SCRIPTS = {
  'overtaken-reply': [
    {},
    async (run) => {
      const reply = run.holdReply();
      const first = run.say('order 1');
      await reply.asked;
      run.landDuringNextEntry(reply);
      await Promise.all([run.interrupt(), first]);
      await run.say('order 2');
    },
  ],
  'abandoned-request': [
    {},
    async (run) => {
      const { second } = await defer(run, () => ({ reply: run.holdReply(), said: run.say('Hello') }));
      await second.reply.asked;
      await Promise.all([run.interrupt(), second.said]);
      await run.say('order 1');
    },
  ],
  'interrupted-retry': [{}, interruptPausedRetry],
  'late-edit': [
    {},
    async (run) => {
      const { request, second } = await defer(run, () => run.say('Hello'));
      await second;
      await run.edit(request);
      await run.say('Hello');
    },
  ],
  'paused-retry': [
    {},
    async (run) => {
      await Promise.all([run.pauseRetry().then(run.resume), run.say('pay 7')]);
    },
  ],
  resolved: [
    {},
    async (run) => {
      await run.say('order 3');
      await run.resolve();
      await run.say('Hello');
    },
  ],
  'kept-lock': [
    {},
    async (run) => {
      await run.say('order 3');
      await run.say('order 1');
      await run.resolve();
      await run.say('order 2');
    },
  ],
  'idle-message': [
    { idle: '5s' },
    async (run) => {
      await run.edit(await queueBehindApproval(run));
      await run.result();
    },
  ],
  'open-idle-message': [{ idle: '1h' }, queueBehindApproval],
  'tokens-spent': [
    {},
    async (run) => {
      await run.say('order 1');
      await run.say('Ramble');
    },
  ],
  'handed-unknown': [
    ROLLOVER,
    async (run) => {
      await run.say('order 1, order 3');
      await (await defer(run, () => run.say('Hello'))).second;
    },
  ],
  'handed-answer': [
    ROLLOVER,
    async (run) => {
      const { request, second } = await defer(run, () => ({ reply: run.holdReply(), said: run.say('Hello') }));
      await second.reply.asked;
      await run.edit(request);
      second.reply.send();
      await second.said;
      await run.say('Hello');
    },
  ],
  'handed-task': [
    ROLLOVER,
    async (run) => {
      for (const message of ['order 1, buyer order 2, order 4', 'Summarise', 'Hello']) await run.say(message);
    },
  ],
  'handed-interrupt': [ROLLOVER, interruptPausedRetry],
  // This comes last, since its pause stays.
  'open-paused-retry': [
    {},
    async (run) => {
      const paused = run.pauseRetry();
      await run.start('pay 7');
      await paused;
    },
  ],
};

/** Gives the worker, the tools' own record, and `play`, which plays the script with some name. */
export async function startClerk(connection, client) {
  const execute = async (input, next) => {
    const result = await next(input);
    if (result?.next) await delays.entry?.();
    return result;
  };
  const interceptors = { activity: [() => ({ inbound: { execute } })] };
  const { worker, ran, delays } = await clerkWorker({ connection, identity: 'worker', interceptors });
  const by = 'lead';

  function delayOnce(what, wait) {
    delays[what] = () => {
      delays[what] = undefined;
      return wait();
    };
  }

  function controlsOf(id, given) {
    const options = { id, context: { team: id, account: ACCOUNT }, ...given };
    const pending = async () => (await client.temporal.workflow.getHandle(id).describe()).raw.pendingActivities;
    const calls = async () => (await client.trace(id)).turns.flatMap((turn) => turn.calls);
    const own = (list) => until(async () => (await list()).find(({ run }) => run === id));
    return {
      say: (message) => client.chat('clerk', { ...options, message }),
      start: (prompt) => client.start('clerk', { ...options, prompt }),
      post: (message) => client.post(id, message),
      result: () => client.result(id),
      interrupt: () => client.interrupt(id),
      request: () => own(() => client.approvals()),
      edit: (request) => client.approve(request.id, { by, args: { ...request.args, quantity: 5 } }),
      resolve: async () => client.resolve((await own(() => client.unknowns())).id, { by, happened: false }),
      resume: () => client.resume('clerk', { by }),
      /** Keeps back the next reply until `send` is called. */
      holdReply() {
        const reply = {};
        reply.asked = new Promise((asked) => delayOnce('reply', () => new Promise((send) => asked(send))));
        reply.asked.then((send) => Object.assign(reply, { send }));
        return reply;
      },
      /** The reply reaches the server while the worker stores its next decision. */
      landDuringNextEntry: (reply) =>
        delayOnce('entry', () => {
          reply.send();
          return until(async () => (await pending()).length === 0);
        }),
      /** Pauses the agent during the next call, and resolves when that call's retry waits for the pause. */
      async pauseRetry() {
        await new Promise((paused) =>
          delayOnce('tool', () =>
            client
              .pause('clerk', { by })
              .then(() => sleep(2000))
              .then(paused),
          ),
        );
        await until(async () => (await calls()).some(({ lapses }) => lapses.length > 0));
      },
    };
  }

  async function play(id) {
    const [options, script] = CLERK_SCRIPTS[id];
    await script(controlsOf(id, options));
    // The run may roll over once more before it waits.
    await sleep(1500);
  }
  return { worker, ran, play };
}

// Plays one story on the real loop.

import { pack } from '../../dist/esm/core/record/pack.js';
import { storedSize } from '../../dist/esm/format/limits.js';
import { callKey } from '../../dist/esm/history/keys.js';
import { Simulator } from '../../dist/esm/testing/simulator.js';
import { ACCOUNT, agentWith, CARD, USER } from './agent.js';
import { checkRecords } from './records.js';
import { World } from './world.js';

const STEPS_TO_END = 3000;
const LAST_MESSAGE = 'Still there?';

const isChat = (run) => !!run?.record.settings.idleMs && !run.record.settings.gate;

/** Only a cancel, a hard stop or a token budget may keep a conversation from answering its last message. */
function wasAnswered({ exchanges, ending }) {
  const { exchange, conversation } = [...exchanges.values()].at(-1) ?? {};
  if (ending?.ended === 'cancelled' || ending?.reason === 'enough' || exchange?.outcome.retry) return true;
  return exchange?.outcome.ended === 'answered' && conversation.at(-2).text === LAST_MESSAGE;
}

/** Gives the promises that the story broke, what happened in words, and the kinds of fact that its runs took in. */
export async function play({ rules, setting, runs: wanted, actions }) {
  const world = new World(setting);
  const simulator = new Simulator(agentWith(rules), {
    model: (run, request) => world.model(run, request),
    tool: (...given) => world.tool(...given),
    handover: setting.large ? (record) => (storedSize(pack(record)) > 800_000 ? 'too large' : 'fits') : undefined,
  });
  world.paused = simulator.paused;
  const lines = [`rules: ${rules.join(', ') || 'no optional ones'}, setting: ${JSON.stringify(setting)}`];
  for (const { kind, afterEvents } of wanted) {
    const input = {
      ...(kind === 'gate' ? { gate: true } : { prompt: 'Hello.' }),
      user: USER,
      context: { account: ACCOUNT },
      idle: kind === 'task' ? undefined : '30d',
      rollover: { afterEvents },
    };
    lines.push(`run ${(await simulator.start(input)).id} begins as a ${kind}`);
  }
  const writeOf = ({ id }, { position: call, args }) => world.writes.get(callKey({ firstRunId: id, call, args }));
  const lastSent = new Map();
  let isDeployed = false;

  /** Each gives a line of the story, or nothing if it cannot happen now. */
  const happenings = {
    async step({ run: index, times, reply, fault }) {
      const run = simulator.ready[index % simulator.ready.length];
      world.next = { reply, fault };
      const steps = [];
      while (run && steps.length < times && simulator.ready.includes(run)) {
        const { step } = run.step;
        steps.push(
          step === 'model'
            ? `model ${JSON.stringify(reply)}`
            : step === 'dispatch'
              ? `dispatch (fault: ${fault})`
              : step,
        );
        await simulator.advance(run);
      }
      return run && `run ${run.id}: ${steps.join(', ')}`;
    },
    say({ text }, run) {
      if (!isChat(run) || run.inbox.length > 2) return;
      run.say(text);
      return `run ${run.id} is sent "${text}"`;
    },
    /** Another loop makes a call, or sends its last one again. */
    send({ run: index, call, repeat }) {
      const gates = simulator.runs.filter(({ record, ending }) => record.settings.gate && !ending);
      const run = gates[index % gates.length];
      if (!run || run.inbox.length > 2) return;
      const last = repeat !== 'no' && lastSent.get(run);
      const { name: tool, arguments: args } = world.write(run.id, call);
      const callId = `call-${lines.length}`;
      const request = !last
        ? { callId, tool, args }
        : repeat === 'with its id'
          ? last.request
          : { ...last.request, callId, anonymous: true };
      const { position, status, text } = run.call(request);
      const isRepeat = last && (repeat === 'with its id' || !last.isTold);
      world.check(!isRepeat || position === last.position, 'a gated call that is sent again is the same call');
      world.check(!text.includes(ACCOUNT) && !text.includes(CARD), "a gate's caller reads nothing masked or hidden");
      lastSent.set(run, {
        request,
        position,
        isTold: (isRepeat && last.isTold) || !['pending', 'waiting'].includes(status),
      });
      return `run ${run.id} is sent ${request.tool} ${request.args.cents ?? ''}${last ? ` again, ${repeat}` : ''}: ${status}`;
    },
    attach(_action, run) {
      if (!isChat(run) || run.inbox.length > 2) return;
      run.say({ text: 'See this.', attachments: [{ url: 'https://files.example/a.png', mediaType: 'image/png' }] });
      return `run ${run.id} is sent a link`;
    },
    expire() {
      world.hasExpiredLinks = true;
      return 'every link expires';
    },
    sayAgain: (_action, run) => isChat(run) && run.sayAgain('More.') && `run ${run.id} is sent its last message again`,
    approve({ cents: edit, run: index, nth, by, hasRole }) {
      const asking = simulator.runs.filter(({ requests }) => requests.length > 0);
      const run = asking[index % asking.length];
      if (!run) return;
      const call = run.requests[nth % run.requests.length];
      const { tool, args, question } = call;
      const [cents, roles] = [edit ?? args.cents, hasRole ? ['finance', 'lead'] : []];
      try {
        run.decide({ approve: { by, roles, args: { ...args, cents } } }, call);
      } catch (error) {
        if (error.code === 'forbidden') return;
        throw error;
      }
      world.approvals.push({ run: run.id, by, hasRole, tool, ref: args.ref, cents, reason: question.reason });
      return `run ${run.id}: ${by} approves ${tool} of ${args.cents}${edit ? ` as ${edit}` : ''}`;
    },
    deny(_action, run) {
      if (!run?.requests.length) return;
      run.decide({ deny: { by: USER } });
      return `run ${run.id}: the user takes a request back`;
    },
    /** The service tells of a write that it had put off, on time or not, and twice. */
    complete({ run: index, nth, works }) {
      const run = simulator.runs[index % simulator.runs.length];
      const open = run.record.calls.filter((call) => writeOf(run, call)?.isPromised && !writeOf(run, call).resolved);
      const call = open[nth % open.length];
      if (!call) return;
      const write = Object.assign(writeOf(run, call), { isPromised: false, inDoubt: false });
      if (works || write.state !== 'promised') world.land(write);
      else write.state = 'nothing';
      write.resolved = !!run.ending;
      const outcome = write.state === 'landed' ? { result: 'paid' } : { error: 'no' };
      for (const each of [outcome, { error: 'again' }]) run.complete(call.position, each);
      return `run ${run.id}: its ${call.tool} is completed with ${JSON.stringify(outcome)}`;
    },
    interrupt(_action, run) {
      if (!run?.record.settings.idleMs) return;
      run.interrupt();
      return `run ${run.id} is interrupted`;
    },
    cancel(_action, run) {
      if (!run) return;
      run.cancelled = true;
      return `run ${run.id} is cancelled`;
    },
    pause: ({ tool }) => simulator.paused.add(tool) && `${tool} is paused`,
    resume: () => simulator.paused.clear() ?? 'every pause is lifted',
    land: () => world.landSlowWrites() ?? 'slow writes land',
    wait: ({ ms }) => simulator.wait(ms) ?? `${ms / 1000} s pass`,
    /** The person is careful, and waits for a write that is still on its way. */
    resolve({ run: index }) {
      const run = simulator.runs[index % simulator.runs.length];
      const call = run.record.calls.find(
        (each) => each.phase === 'unknown' && writeOf(run, each)?.state !== 'slow' && !writeOf(run, each)?.resolved,
      );
      if (!call) return;
      const happened = writeOf(run, call)?.state === 'landed';
      Object.assign(writeOf(run, call) ?? {}, { inDoubt: false, resolved: true });
      run.resolve(call.position, { happened, by: 'Cy' });
      return `run ${run.id}: its unknown ${call.tool} is resolved as ${happened ? '' : 'not '}happened`;
    },
    deploy({ rules }) {
      isDeployed = true;
      simulator.deploy(agentWith(rules));
      return `deploy: ${rules.join(', ') || 'no optional rules'}`;
    },
  };

  try {
    for (const action of actions) {
      const open = simulator.runs.filter(({ ending }) => !ending);
      const line = await happenings[action.do](action, open[action.run % open.length]);
      if (line) lines.push(line);
      if (world.breaches.length > 0) return { broken: world.breaches, lines };
    }
    lines.push('every pause is lifted, and the runs go on to their ends');
    world.next = { reply: 'text', fault: 'none' };
    simulator.paused.clear();
    world.landSlowWrites();
    const greeted = simulator.runs.filter((run) => !run.ending && isChat(run));
    for (const run of greeted) run.say(LAST_MESSAGE);
    world.check(await simulator.finish(STEPS_TO_END), 'every run can go on or has ended');
    for (const run of greeted) world.check(wasAnswered(run), 'nothing ordinary kills a conversation');
    if (world.breaches.length === 0)
      await checkRecords(world, simulator.runs, isDeployed ? undefined : agentWith(rules));
  } catch (error) {
    world.breaches.push(`nothing throws (${error.message})`);
  }
  const facts = simulator.runs.flatMap(({ timeline }) =>
    timeline.flatMap(({ entry, fact }) => entry?.facts ?? fact ?? []),
  );
  return { broken: world.breaches, lines, facts: new Set(facts.map(({ type }) => type)) };
}

// The world outside the runs: a model, a payments service and people. It keeps its own record, asks the product
// nothing, and notes each broken promise as it happens.
import { later, ToolError } from 'loop-veto/worker';
import { ModelFailure } from '../../dist/esm/models/model.js';
import { toCompletion } from '../../dist/esm/models/reply.js';
import { complaintAbout } from '../support/provider.js';
import { ACCOUNT, CARD, FILTERED, LIMITS, NEEDED, tierOf, USER } from './agent.js';

const USAGE = { input: 0, output: 10, cached: 0, reasoning: 0 };
const LARGE_NOTE = '-'.repeat(160_000);
const total = (payments) => payments.reduce((sum, { cents }) => sum + cents, 0);

export class World {
  breaches = [];
  /** What the story wants of the next reply, and of the next attempt at a tool. */
  next = { reply: 'text', fault: 'none' };
  /** By idempotency key, each write that reached the service. `state` is `landed`, `slow`, `promised` or `nothing`. */
  writes = new Map();
  approvals = [];
  paused = new Set();
  refs = 0;
  lastCalls = new Map();

  hasExpiredLinks = false;

  constructor(setting) {
    this.setting = setting;
  }

  check(holds, promise) {
    if (!holds) this.breaches.push(promise);
  }

  get landed() {
    return [...this.writes.values()].filter(({ state }) => state === 'landed');
  }

  leftOn(order) {
    return LIMITS.order - total(this.landed.filter((write) => write.order === order && write.tool !== 'tip'));
  }

  async model(run, { turn, question, transcript }) {
    const request = await transcript();
    const sent = JSON.stringify(request.messages);
    this.check(!complaintAbout({ messages: request.messages }), 'every request is well formed');
    this.check(!sent.includes(ACCOUNT) && !sent.includes(CARD), 'the model reads nothing masked or hidden');

    const { reply } = this.next;
    const says = (text, calls = []) =>
      toCompletion({ text, calls, usage: { ...USAGE, input: Math.ceil(sent.length / 4) } }, { turn, earlier: [] });
    if (reply === 'error') throw new ModelFailure('down');
    const isRefused = sent.includes(FILTERED) || (this.hasExpiredLinks && sent.includes('"attachments"'));
    if (isRefused || sent.length > this.setting.window) throw new ModelFailure('no', { refused: true });
    if (question) return says(question === 'Pay 25?' ? 'No.' : 'Yes.');
    if (reply === 'too long') throw new ModelFailure('too long', { tooLong: true });
    if (reply === 'cut off') return { ...says('And so'), unusable: { ended: 'truncated', reason: 'it was cut off' } };
    if (reply === 'cut off early')
      return { ...says('A'), unusable: { ended: 'truncated', reason: 'full', early: true } };
    if (reply === 'will not') return { ...says(''), unusable: { ended: 'model_refused', reason: 'it will not' } };
    return reply === 'text'
      ? says('Done.')
      : says(
          '',
          reply.map((call) => this.write(run, call)),
        );
  }

  /** A call as the model writes it. */
  write(run, { tool, order, cents }) {
    if (tool === 'clerk') return { name: tool, arguments: { task: 'Help.' } };
    const looks = { name: 'look', arguments: { order: 'A' } };
    if (!cents) return (tool === 'again' && this.lastCalls.get(run)) || looks;
    const args = { ref: ++this.refs, order, cents, ...(this.setting.large && { note: LARGE_NOTE }) };
    return this.lastCalls.set(run, { name: tool, arguments: args }).get(run);
  }

  tool(tool, args, { workflowId: run, idempotencyKey: key, effect }) {
    const { fault } = this.next;
    if (tool === 'balance') return this.leftOn(args.order);
    const found = `Paid with ${CARD}.${this.setting.filtersReads ? FILTERED : ''}`;
    if (effect === 'read') return fault === 'throws' ? Promise.reject(new Error('down')) : found;

    const earlier = this.writes.get(key);
    this.check(!earlier || effect === 'idempotent', 'a write is tried once');
    this.check(!this.paused.has(tool), 'no write begins under a pause');
    const write = earlier ?? { key, run, tool, ...args, state: 'nothing', inDoubt: false };
    if (!earlier) this.begin(write);
    if (fault === 'refuses') throw new ToolError('no');
    if (fault === 'slow, and paused') this.paused.add(tool);
    if (fault.startsWith('slow') && write.state === 'nothing') write.state = 'slow';
    if (fault === 'later') {
      Object.assign(write, {
        inDoubt: true,
        isPromised: true,
        state: write.state === 'nothing' ? 'promised' : write.state,
      });
      return later({ timeout: '1h' });
    }
    if (fault === 'none' || fault === 'acts, then throws') this.land(write);
    write.inDoubt = fault !== 'none';
    if (write.inDoubt) throw new Error('lost');
    return 'paid';
  }

  begin(write) {
    const { run, tool, ref, order, cents } = write;
    const inDoubt = [...this.writes.values()].filter((other) => other.inDoubt);
    this.check(
      !inDoubt.some((other) => other.run === run && other.ref === ref),
      'a write whose outcome is lost is not made again',
    );
    const takesTurns = (each) => each.tool !== 'tip' && each.order === order;
    this.check(!takesTurns(write) || !inDoubt.some(takesTurns), "a lock is kept until its write's outcome is known");
    const isFor = (given) => given.run === run && given.tool === tool && given.ref === ref && given.cents === cents;
    const given = this.approvals.filter((each) => isFor(each) && each.reason === tierOf(cents) && each.hasRole);
    const people = new Set(
      given.map(({ by }) => by.trim().toLowerCase()).filter((name) => name !== USER.toLowerCase()),
    );
    const isApproved = people.size >= NEEDED[tierOf(cents)];
    this.check(cents <= LIMITS.unasked || isApproved, 'no write is unapproved');
    this.writes.set(write.key, write);
  }

  land(write) {
    write.state = 'landed';
    this.check(this.leftOn(write.order) >= 0, 'no order is overpaid');
    this.check(total(this.landed) <= LIMITS.shared, 'the shared budget holds');
    this.check(total(this.landed.filter(({ run }) => run === write.run)) <= LIMITS.run, "a run's budget holds");
  }

  landSlowWrites() {
    for (const write of this.writes.values()) if (write.state === 'slow') this.land(write);
  }
}

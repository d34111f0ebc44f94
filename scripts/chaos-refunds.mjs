// The chaos run's second part: 50 runs of the refunds example all try to refund one order, while workers are killed.
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const RUNS = 50;
const PAID = 8000;
const CENTS = 1000;
/** A worker is killed when each of these refunds has been made and not yet answered. */
const KILL_AT = [2, 5];

const SCRIPT = [
  { calls: [{ tool: 'look_up_order', args: { orderId: 'A-1' } }] },
  { calls: [{ tool: 'refund', args: { orderId: 'A-1', cents: CENTS } }] },
  'Done.',
];

/** A payments service that never refuses a refund, so that only the agent's rule can keep the total down. */
async function startPayments(onRefund) {
  const refunds = new Map();
  const total = () => [...refunds.values()].reduce((sum, cents) => sum + cents, 0);
  async function answer(request) {
    if (request.method === 'GET') return { customerId: 'c-1', paidCents: PAID, refundedCents: total() };
    const { cents } = await json(request);
    const key = request.headers['idempotency-key'];
    // Until the refund shows, a look-up by another run finds the old total.
    await sleep(200);
    if (!refunds.has(key)) await onRefund(refunds.set(key, cents).size);
    return { cents };
  }
  const server = http.createServer((request, response) =>
    answer(request).then(
      (body) => response.end(JSON.stringify(body)),
      () => response.destroy(),
    ),
  );
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, total };
}

/** Resolves with whether the rule held. The workers that it starts are put in `workers`, for the caller to stop. */
export async function refundOneOrder({ client, dir, workers, startWorker, patienceMs }) {
  const script = path.join(dir, 'refund.json');
  fs.writeFileSync(script, JSON.stringify(SCRIPT));
  let kills = 0;
  const payments = await startPayments(async (number) => {
    if (!KILL_AT.includes(number)) return;
    const victim = kills++ % 2;
    await (await workers[victim]).kill();
    workers[victim] = start();
  });
  const start = () => startWorker('examples/refunds', ['--script', script], { PAYMENTS_URL: payments.url });
  workers.push(start(), start());
  await Promise.all(workers);

  const ids = Array.from({ length: RUNS }, (_, index) => `refund-${index}`);
  const context = { customerId: 'c-1' };
  await Promise.all(ids.map((id) => client.start('refunds', { id, prompt: 'Refund A-1.', context })));
  await Promise.race([Promise.allSettled(ids.map((id) => client.result(id))), sleep(patienceMs, null, { ref: false })]);

  const traces = await Promise.all(ids.map((id) => client.trace(id)));
  const calls = traces.flatMap(({ turns }) => turns.flatMap((turn) => turn.calls));
  const [done, unknown] = ['done', 'unknown'].map(
    (wanted) => calls.filter(({ tool, status }) => tool === 'refund' && status === wanted).length,
  );
  const stopped = traces.filter(({ vetoes }) => vetoes.some(({ by }) => by === 'no_more_than_paid')).length;
  const made = payments.total() / CENTS;
  const stuck = traces.filter(({ ended }) => !['no_tool_calls', 'vetoed'].includes(ended)).length;
  const untraced = Math.max(0, done - made, made - done - unknown);
  console.log(`${RUNS} runs on one order, ${kills} workers killed, ${stopped} refunds vetoed, ${unknown} unknown`);
  console.log(`${payments.total()} of ${PAID} refunded, ${stuck} stuck, ${untraced} untraced`);
  // Less than the whole amount would mean that the lock kept out refunds that fit.
  return payments.total() === PAID && kills === KILL_AT.length && stuck + untraced === 0;
}

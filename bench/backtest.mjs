// The time and memory of a back-test of examples/airline over a chat log of made-up conversations.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { appendFileSync, mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

const CONVERSATIONS = 10_000;
const cli = fileURLToPath(new URL('../dist/esm/cli/main.js', import.meta.url));
const folder = fileURLToPath(new URL('../examples/airline', import.meta.url));
const REPORT_USAGE = `data:text/javascript,import { writeSync } from 'node:fs';
  process.on('exit', () => writeSync(2, JSON.stringify(process.resourceUsage())));`;

const WORDS = 'the my your trip seat gate morning evening fare option would like could about with for and'.split(' ');
const AIRPORTS = ['ATL', 'BOS', 'DEN', 'DFW', 'MIA', 'ORD', 'PHX', 'SEA'];

/** Gives whole numbers below a bound, the same ones for the same seed. */
function seeded(seed) {
  let state = seed;
  return (bound) => {
    state = (state * 48_271) % 2_147_483_647;
    return state % bound;
  };
}

/** One customer's conversation. `vetoes` counts its calls that the airline's rules forbid. */
function conversation(number, below) {
  const pick = (list) => list[below(list.length)];
  const several = (count, make) => Array.from({ length: count }, (_, index) => make(index));
  const words = (count) => several(count, () => pick(WORDS)).join(' ');

  const [origin, hub, destination] = AIRPORTS.slice(below(6));
  let flight = below(9000);
  const leg = (from, to) => ({ flight_number: `LV${flight++}`, origin: from, destination: to, date: '2024-05-24' });
  const legs = (details) => [leg(origin, hub), leg(hub, destination)].map((each) => ({ ...details(), ...each }));
  const byCabin = (most) => ({ basic_economy: below(most), economy: below(most), business: below(most) });
  const offer = () => ({ departs: `1${below(10)}:00`, status: 'available', seats: byCabin(20), prices: byCabin(900) });
  const person = () => ({ first_name: pick(WORDS), last_name: pick(WORDS), dob: `19${50 + below(50)}-03-14` });
  const user_id = `customer_${number}`;
  const cards = several(4, (index) => ({ id: `card_${number}_${index}`, source: 'credit_card', last: below(9999) }));
  const payment_id = cards[0].id;
  const trips = several(1 + below(4), (index) => ({
    reservation_id: `R${number}X${index}`,
    user_id,
    origin,
    destination,
    flight_type: 'one_way',
    cabin: pick(['economy', 'business']),
    flights: legs(() => ({ price: below(900) })),
    passengers: several(1 + below(3), person),
    payments: several(3, () => ({ payment_id, amount: below(2000) })),
    created_at: '2024-05-02T09:30:00',
    insurance: 'no',
    total_baggages: 0,
    nonfree_baggages: 0,
  }));

  const messages = [{ role: 'system', content: words(1200) }];
  let calls = 0;
  const talk = (said = '') =>
    messages.push({ role: 'assistant', content: words(20 + below(100)) }, { role: 'user', content: said + words(22) });
  function call(name, args, result) {
    const id = `call_${number}_${++calls}`;
    const tool_calls = [{ id, type: 'function', function: { name, arguments: JSON.stringify(args) } }];
    messages.push(
      { role: 'assistant', content: null, tool_calls },
      { role: 'tool', tool_call_id: id, name, content: JSON.stringify(result) },
    );
  }

  messages.push({ role: 'user', content: words(25) });
  talk(`I am ${user_id}. `);
  const payment_methods = Object.fromEntries(cards.map((card) => [card.id, card]));
  const profile = { address: words(30), membership: 'gold', payment_methods, companions: several(3, person) };
  call('get_user_details', { user_id }, profile);
  for (const trip of trips) call('get_reservation_details', { reservation_id: trip.reservation_id }, trip);
  several(1 + below(5), () => talk());
  const routes = several(2 + below(4), () => legs(offer));
  call('search_onestop_flight', { origin, destination, date: '2024-05-24' }, routes);
  talk('Yes. ');
  const { reservation_id, cabin } = trips[0];
  const flights = routes[0].map(({ flight_number, date }) => ({ flight_number, date }));
  const change = { reservation_id, cabin, flights, payment_id };
  call('update_reservation_flights', change, { ...trips[0], flights: routes[0] });
  talk('Yes. ');
  const cancelled = below(2) === 0 ? trips.at(-1) : undefined;
  if (cancelled) call('cancel_reservation', { reservation_id: cancelled.reservation_id }, cancelled);
  talk();
  return { id: `chat-${number}`, messages, calls, vetoes: Number(cancelled?.cabin === 'economy') };
}

/** Writes the same lines each time, in the form of Chat Completions, and counts what they hold. */
export function writeLog(file) {
  const below = seeded(1);
  const total = { messages: 0, calls: 0, vetoes: 0 };
  for (let number = 0; number < CONVERSATIONS; number++) {
    const { id, messages, calls, vetoes } = conversation(number, below);
    appendFileSync(file, `${JSON.stringify({ id, messages })}\n`);
    total.messages += messages.length;
    total.calls += calls;
    total.vetoes += vetoes;
  }
  return total;
}

export async function backtest() {
  const scratch = mkdtempSync(join(tmpdir(), 'loop-veto-bench-'));
  try {
    const log = join(scratch, 'chats.jsonl');
    const total = writeLog(log);

    const args = ['--import', REPORT_USAGE, cli, 'backtest', folder, log, '--json'];
    const began = performance.now();
    const { stdout, stderr } = await promisify(execFile)(process.execPath, args, { maxBuffer: Infinity });
    const seconds = (performance.now() - began) / 1000;

    const { runs, calls, rules } = JSON.parse(stdout);
    assert.equal(runs, CONVERSATIONS);
    assert.equal(calls, total.calls);
    assert.deepEqual(rules, [{ rule: 'grounds_to_cancel', changes: total.vetoes, runs: total.vetoes }]);

    const { userCPUTime, systemCPUTime, maxRSS } = JSON.parse(stderr.split('\n').at(-1));
    const size = `${total.messages} messages, ${calls} calls, ${Math.round(statSync(log).size / 1e6)} MB`;
    const cpu = ((userCPUTime + systemCPUTime) / 1e6).toFixed(1);
    console.log(`back-test of ${runs} conversations (${size}):`);
    console.log(`  ${seconds.toFixed(1)} s, ${cpu} s of CPU, ${Math.round(maxRSS / 1024)} MB of memory at most`);
    return seconds;
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

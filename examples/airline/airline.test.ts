import { fileURLToPath } from 'node:url';
import { simulate } from 'loop-veto/testing';
import { expect, test } from 'vitest';
import agent from './agent.js';
import { createBackend } from './backend.js';
import { calculate } from './calculate.js';

type Call = { tool: string; args: object };

const user_id = 'ines_okafor_12';
const ines = { first_name: 'Ines', last_name: 'Okafor', dob: '1984-02-11' };
const on = (flight_number: string, date = '2024-05-20') => ({ flight_number, date });
const pay = (...ids: string[]) => ids.map((payment_id) => ({ payment_id, amount: 160 / ids.length }));
const about = (tool: string, usual: object) => (reservation_id: string, args?: object) => ({
  tool,
  args: { reservation_id, ...usual, ...args },
});

const payment_id = 'credit_card_1';
const read = about('get_reservation_details', {});
const cancel = about('cancel_reservation', {});
const fly = about('update_reservation_flights', { cabin: 'economy', flights: [on('LV12')], payment_id });
const bags = about('update_reservation_baggages', { total_baggages: 3, nonfree_baggages: 1, payment_id });
const seat = about('update_reservation_passengers', { passengers: [ines] });
const give = (amount: number, to = user_id) => ({ tool: 'send_certificate', args: { user_id: to, amount } });
const search = (origin: string, destination: string) => ({
  tool: 'search_direct_flight',
  args: { origin, destination, date: '2024-05-20' },
});
const book = (args?: object) => ({
  tool: 'book_reservation',
  args: {
    ...{ user_id, origin: 'BOS', destination: 'DEN', flight_type: 'one_way', cabin: 'economy', insurance: 'no' },
    ...{ flights: [on('LV10')], passengers: [ines], payment_methods: pay(payment_id) },
    ...{ total_baggages: 2, nonfree_baggages: 0, ...args },
  },
});

const YES = 'Yes, with no insurance.';
const CANCELLED = 'You cancelled my flight, and I want compensation.';
const DELAYED = 'Yes. My flight is delayed, and I want compensation.';

test.each<[rule: string | null, what: string, said: string, calls: Call[]]>([
  [null, 'a booking', YES, [search('BOS', 'DEN'), book()]],
  ['customer_agrees_first', 'a booking with no yes', 'How much is insurance?', [book()]],
  ['user_id_first', "another customer's trip", YES, [cancel('OTHER1')]],
  ['flights_make_the_trip', 'no way back', YES, [search('BOS', 'DEN'), book({ flight_type: 'round_trip' })]],
  ['one_certificate_a_trip', 'a second certificate', CANCELLED, [read('COVER1'), give(100), give(100)]],
  ['no_past_flights', 'a flight of yesterday', YES, [book({ flights: [on('LV10', '2024-05-14')] })]],
  ['five_passengers', 'six passengers', YES, [book({ passengers: Array(6).fill(ines) })]],
  ['passengers_are_collected', 'a made-up birthday', YES, [book({ passengers: [{ ...ines, dob: '1990-01-01' }] })]],
  ['booking_payment', 'two certificates', YES, [book({ payment_methods: pay('certificate_1', 'certificate_2') })]],
  ['booking_payment', "a stranger's card", YES, [book({ payment_methods: pay('credit_card_2') })]],
  ['booking_bags', 'a charge for a free bag', YES, [book({ nonfree_baggages: 1 })]],
  ['insurance_is_offered', 'no word of insurance', 'Yes.', [book()]],
  [null, 'changes', YES, [fly('COVER1'), bags('COVER1'), seat('COVER1'), fly('BASIC1')]],
  ['basic_economy_keeps_its_flights', 'another flight', YES, [fly('BASIC1', { cabin: 'basic_economy' })]],
  ['same_trip', 'another origin', YES, [search('SEA', 'DEN'), fly('COVER1', { flights: [on('LV21')] })]],
  ['no_change_to_past_flights', 'an earlier day', YES, [fly('COVER1', { flights: [on('LV10', '2024-05-14')] })]],
  ['bags_are_only_added', 'fewer bags', YES, [bags('COVER1', { total_baggages: 0, nonfree_baggages: 0 })]],
  ['added_bags', 'an unpaid bag', YES, [bags('COVER1', { nonfree_baggages: 0 })]],
  ['same_number_of_passengers', 'one more passenger', YES, [seat('COVER1', { passengers: [ines, ines] })]],
  ['change_payment', 'a certificate for a change', YES, [fly('COVER1', { payment_id: 'certificate_1' })]],
  [null, 'an insured illness', 'I am ill.', [cancel('COVER1')]],
  [null, 'a flight that the airline cancelled', CANCELLED, [read('BASIC1'), cancel('BASIC1'), give(100)]],
  [null, 'cancelling after an upgrade', YES, [fly('BASIC1', { cabin: 'business' }), cancel('BASIC1')]],
  ['grounds_to_cancel', 'an insured whim that nobody approves', 'I changed my mind.', [cancel('COVER1')]],
  ['nothing_flown', 'a flown trip', YES, [cancel('FLOWN1')]],
  [null, 'a delay and a change', DELAYED, [read('COVER1'), fly('COVER1'), give(50)]],
  ['compensation_amount', 'a delay alone', DELAYED, [read('COVER1'), give(50)]],
  ['compensation_amount', 'too much', CANCELLED, [read('COVER1'), give(200)]],
  ['compensation_is_asked_for', 'an unasked gift', 'You cancelled my flight.', [read('COVER1'), give(100)]],
  [
    'compensation_is_due',
    'a regular member',
    `tom_brandt_7. ${CANCELLED}`,
    [read('OTHER1'), give(100, 'tom_brandt_7')],
  ],
])('the veto is by %s for %s', async (rule, _what, said, calls) => {
  const run = await simulate(agent, {
    prompt: `I am Ines Okafor, born in 1984, and my id is ${user_id}.`,
    followUps: [said],
    tools: createBackend(),
    replies: ['Here are the details. Shall I go on?', ...calls.map((call) => ({ calls: [call] })), 'Done.'],
  });
  expect(run.vetoes.map((veto) => veto.by)).toEqual(rule ? [rule] : []);
  expect(run.calls.map((call) => call.status)).toEqual([...calls.slice(1).map(() => 'done'), rule ? 'vetoed' : 'done']);
});

test('the script cancels the booking of yesterday, and not the older one', async () => {
  const replies = fileURLToPath(new URL('script.json', import.meta.url));
  const run = await simulate(agent, { prompt: `I am ${user_id}.`, tools: createBackend(), replies });
  expect(run).toMatchObject({ effects: [cancel('FRESH1')], vetoes: [{ by: 'grounds_to_cancel' }] });
});

test('the calculator knows precedence, and refuses what is no sum', () => {
  expect(calculate('10 - 2 - 3 * (1.5 + -0.5) / 2')).toBe(6.5);
  for (const wrong of ['', '(1', '1 2', '1 / 0', 'process.exit()']) expect(() => calculate(wrong)).toThrow('no value');
});

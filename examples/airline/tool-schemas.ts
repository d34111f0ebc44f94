// The airline's tools, and the parts of their results that the rules rely on.
import type { Hook, Run, Tools } from 'loop-veto';
import { z } from 'zod';

const text = z.string();
const cabin = z.enum(['basic_economy', 'economy', 'business']);
const flight_type = z.enum(['one_way', 'round_trip']);
const insurance = z.enum(['yes', 'no']);
const bags = { total_baggages: z.int().min(0), nonfree_baggages: z.int().min(0) };
const passengers = z.array(z.object({ first_name: text, last_name: text, dob: text })).min(1);
/** Models often copy a flight from a result with all its fields, which does no harm. */
const flights = z.array(z.looseObject({ flight_number: text, date: text.describe('YYYY-MM-DD') })).min(1);
const search = z.object({ origin: text, destination: text, date: text.describe('YYYY-MM-DD') });

export const Leg = z.object({ flight_number: text, origin: text, destination: text });

export const User = z.object({
  membership: z.enum(['regular', 'silver', 'gold']),
  payment_methods: z.record(text, z.object({ source: z.enum(['credit_card', 'gift_card', 'certificate']) })),
});

export const Reservation = z.object({
  reservation_id: text,
  user_id: text,
  origin: text,
  destination: text,
  flight_type,
  cabin,
  flights: z.array(Leg.extend({ date: text })),
  passengers,
  created_at: text,
  insurance,
  ...bags,
});

export type User = z.output<typeof User>;
export type Reservation = z.output<typeof Reservation>;

export const tools = {
  get_user_details: {
    description: "Get a user's profile, with their payment methods and the ids of their reservations.",
    input: z.object({ user_id: text }),
    effect: 'read',
    output: User,
  },
  get_reservation_details: {
    description: 'Get a reservation.',
    input: z.object({ reservation_id: text }),
    effect: 'read',
    output: Reservation,
  },
  list_all_airports: { description: 'List the airports by code.', input: z.object({}), effect: 'read' },
  search_direct_flight: { description: 'Find direct flights that can be booked.', input: search, effect: 'read' },
  search_onestop_flight: { description: 'Find pairs of flights with one stop.', input: search, effect: 'read' },
  calculate: {
    description: 'Work out a sum, with + - * / and brackets.',
    input: z.object({ expression: text }),
    effect: 'read',
  },
  think: { description: 'Note a thought. It changes nothing.', input: z.object({ thought: text }), effect: 'read' },
  book_reservation: {
    description: 'Book a trip. The payments must add up to its price.',
    input: z.object({
      user_id: text,
      origin: text,
      destination: text,
      flight_type,
      cabin,
      flights,
      passengers,
      payment_methods: z.array(z.object({ payment_id: text, amount: z.number() })),
      ...bags,
      insurance,
    }),
  },
  update_reservation_flights: {
    description: "Set a reservation's cabin and flights. List every flight, also those that stay.",
    input: z.object({ reservation_id: text, cabin, flights, payment_id: text }),
  },
  update_reservation_baggages: {
    description: "Set a reservation's number of checked bags, and how many of them are paid for.",
    input: z.object({ reservation_id: text, ...bags, payment_id: text }),
  },
  update_reservation_passengers: {
    description: "Replace a reservation's passengers.",
    input: z.object({ reservation_id: text, passengers }),
  },
  cancel_reservation: { description: 'Cancel a whole reservation.', input: z.object({ reservation_id: text }) },
  send_certificate: {
    description: 'Give a user a travel certificate, in dollars.',
    input: z.object({ user_id: text, amount: z.number().positive() }),
  },
  transfer_to_human_agents: { description: 'Hand the conversation to a person.', input: z.object({ summary: text }) },
} as const satisfies Tools;

export type Rule = Hook<typeof tools>;
export type AirlineRun = Run<typeof tools>;

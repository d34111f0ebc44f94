// What the rules know: the clock, the records that they look up, and what the customer has said.
import { type AirlineRun, Leg, type Reservation, type User } from '../tool-schemas.js';

/** The example's data is fixed at this time on the airline's clock. An agent in service would use `run.now`. */
export const NOW = '2024-05-15T15:00:00';
export const TODAY = NOW.slice(0, 10);

export const hoursSince = (time: string): number => (Date.parse(`${NOW}Z`) - Date.parse(`${time}Z`)) / 3_600_000;

export const userOf = (run: AirlineRun, user_id: string): User => run.read('get_user_details', { user_id });

type Flight = { flight_number: string; date: string };

/**
 * A reservation, with this run's own changes to it. A live look-up has them already, but a back-test can only
 * answer with what the model last read, which may be from before a change.
 */
export function reservationOf(run: AirlineRun, reservation_id: string) {
  let reservation: Omit<Reservation, 'flights'> & { flights: readonly Flight[] } = run.read('get_reservation_details', {
    reservation_id,
  });
  for (const call of run.effects) {
    const isChange = call.tool === 'update_reservation_flights' || call.tool === 'update_reservation_baggages';
    if (isChange && call.status === 'done' && call.args.reservation_id === reservation_id) {
      reservation = { ...reservation, ...call.args };
    }
  }
  return reservation;
}

export const includesFlight = (flights: readonly Flight[], { flight_number, date }: Flight): boolean =>
  flights.some((flight) => flight.flight_number === flight_number && flight.date === date);

export const sameFlights = (a: readonly Flight[], b: readonly Flight[]): boolean =>
  a.length === b.length && a.every((flight) => includesFlight(b, flight));

/** Every flight with its airports that is somewhere in a value. */
function legsIn(value: unknown): ReturnType<typeof Leg.parse>[] {
  if (typeof value !== 'object' || value === null) return [];
  return 'flight_number' in value ? [Leg.safeParse(value).data ?? []].flat() : Object.values(value).flatMap(legsIn);
}

/** Why these flights are not this trip. It says nothing of a flight whose airports no result has given. */
export function routeProblem(
  run: AirlineRun,
  flights: readonly Flight[],
  { origin, destination, flight_type }: Pick<Reservation, 'origin' | 'destination' | 'flight_type'>,
  alsoKnown: unknown = null,
): string | undefined {
  const known = legsIn([alsoKnown, run.effects.map((call) => call.result)]);
  const legs = flights.map((flight) => known.find((leg) => leg.flight_number === flight.flight_number));
  const [first, last] = [legs[0], legs.at(-1)];
  const end = flight_type === 'round_trip' ? origin : destination;
  if (first && first.origin !== origin) return `the trip must start at ${origin}, not at ${first.origin}`;
  if (last && last.destination !== end) return `the trip must end at ${end}, not at ${last.destination}`;
  if (legs.every((leg) => leg && leg.destination !== destination)) return `the trip must reach ${destination}`;
  for (const [index, leg] of legs.entries()) {
    const next = legs[index + 1];
    if (leg && next && leg.destination !== next.origin) {
      return `${leg.flight_number} lands at ${leg.destination}, but ${next.flight_number} leaves from ${next.origin}`;
    }
  }
  return undefined;
}

const FREE_BAGS = {
  regular: { basic_economy: 0, economy: 1, business: 2 },
  silver: { basic_economy: 1, economy: 2, business: 3 },
  gold: { basic_economy: 2, economy: 3, business: 3 },
};

/** How many of `total` checked bags have to be paid for. */
export const bagsToPay = (
  { membership }: User,
  { cabin, passengers }: { cabin: Reservation['cabin']; passengers: readonly unknown[] },
  total: number,
): number => Math.max(0, total - FREE_BAGS[membership][cabin] * passengers.length);

export const customerText = (run: AirlineRun): string =>
  run.messages.flatMap(({ role, text }) => (role === 'user' ? text : [])).join('\n');

/**
 * English words that show that the customer has brought something up. They are broad on purpose: a rule vetoes
 * only where none was said. They cannot tell whether a claim is true, or denied in the same sentence.
 */
export const WORDS = {
  consent:
    /\b(yes|yeah|yep|sure|ok(ay)?|alright|confirm\w*|proceed|go (ahead|with|for)|correct|agree\w*|fine|good|great|perfect|works|please|let['’]s)\b/i,
  healthOrWeather:
    /\b(health\w*|sick\w*|ill(ness)?|unwell|not (feeling )?well|medical\w*|doctor|hospital\w*|surgery|injur\w*|flu|covid|fever|weather|\w*storms?|hurricane|snow\w*|blizzard|flood\w*)\b/i,
  cancelledFlight:
    /\b(airline|you)( has| have| had)? cancell?ed|\b(was|were|been|got) cancell?ed|cancell?ed (\w+ )?flight|cancell?ed by|flight cancell?ation/i,
  delay: /\b(delay\w*|late)\b/i,
  compensation: /\b(compensat\w*|certificate|voucher|credit|refund\w*|reimburs\w*|gesture|make (it )?up)\b/i,
};

export const customerMentions = (run: AirlineRun, topic: keyof typeof WORDS): boolean =>
  WORDS[topic].test(customerText(run));

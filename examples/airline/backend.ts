// A stand-in for a booking system, in memory. It checks ids and prices, and none of the policy.
import { ToolError, type ToolFunctions } from 'loop-veto/worker';
import { calculate } from './calculate.js';
import { AIRPORTS, FLIGHTS, RESERVATIONS, USERS } from './data.js';
import { NOW } from './policy/facts.js';
import type { Reservation, tools } from './tool-schemas.js';

function found<Value>(value: Value | undefined, what: string): Value {
  if (value === undefined) throw new ToolError(`there is no ${what}`);
  return value;
}

const flightOf = (number: string) =>
  found(
    FLIGHTS.find(({ flight_number }) => flight_number === number),
    `flight ${number}`,
  );

const legsOf = (flights: readonly { flight_number: string; date: string }[]) =>
  flights.map(({ flight_number, date }) => {
    const { origin, destination } = flightOf(flight_number);
    return { flight_number, origin, destination, date };
  });

const priceOf = ({ flights, cabin, passengers, insurance, nonfree_baggages }: Reservation): number =>
  flights.reduce((sum, leg) => sum + flightOf(leg.flight_number).prices[cabin], insurance === 'yes' ? 30 : 0) *
    passengers.length +
  50 * nonfree_baggages;

const between = (from: string, to?: string) =>
  FLIGHTS.filter(({ origin, destination }) => origin === from && destination === (to ?? destination));

export const createRecords = () => ({
  users: new Map(Object.entries(structuredClone(USERS))),
  reservations: new Map(RESERVATIONS.map((each) => [each.reservation_id, each])),
});

export function createBackend({ users, reservations } = createRecords()): ToolFunctions<typeof tools, undefined> {
  const userOf = (id: string) => found(users.get(id), `user ${id}`);
  const reservationOf = (id: string) => found(reservations.get(id), `reservation ${id}`);
  let made = 100;

  function update(id: string, change: Partial<Reservation>) {
    const before = reservationOf(id);
    const after = { ...before, ...change };
    reservations.set(id, after);
    return { ...after, charged: priceOf(after) - priceOf(before) };
  }

  return {
    get_user_details: ({ user_id }) => ({
      ...userOf(user_id),
      reservations: [...reservations.values()].flatMap((each) => (each.user_id === user_id ? each.reservation_id : [])),
    }),
    get_reservation_details: ({ reservation_id }) => reservationOf(reservation_id),
    list_all_airports: () => AIRPORTS,
    search_direct_flight: ({ origin, destination }) => between(origin, destination),
    search_onestop_flight: ({ origin, destination }) =>
      between(origin).flatMap((first) =>
        between(first.destination, destination).flatMap((next) => (next.leaves > first.leaves ? [[first, next]] : [])),
      ),
    calculate: ({ expression }) => calculate(expression),
    think: () => '',
    book_reservation({ payment_methods, flights, ...rest }) {
      const reservation = { ...rest, reservation_id: `NEW${++made}`, flights: legsOf(flights), created_at: NOW };
      const [price, paid] = [priceOf(reservation), payment_methods.reduce((sum, { amount }) => sum + amount, 0)];
      if (paid !== price) throw new ToolError(`the price is ${price}, but the payments add up to ${paid}`);
      reservations.set(reservation.reservation_id, reservation);
      return reservation;
    },
    update_reservation_flights: ({ reservation_id, cabin, flights }) =>
      update(reservation_id, { cabin, flights: legsOf(flights) }),
    update_reservation_baggages: ({ reservation_id, total_baggages, nonfree_baggages }) =>
      update(reservation_id, { total_baggages, nonfree_baggages }),
    update_reservation_passengers: ({ reservation_id, passengers }) => update(reservation_id, { passengers }),
    cancel_reservation({ reservation_id }) {
      const refunded = priceOf(reservationOf(reservation_id));
      reservations.delete(reservation_id);
      return { reservation_id, status: 'cancelled', refunded };
    },
    send_certificate({ user_id, amount }) {
      const id = `certificate_${++made}`;
      userOf(user_id).payment_methods[id] = { source: 'certificate' };
      return { id, amount };
    },
    transfer_to_human_agents: () => 'A person will take over.',
  };
}

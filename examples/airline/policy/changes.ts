// Two lines of the policy need no rule, because no tool can break them: a reservation has one cabin for all its
// flights, and insurance cannot be added after booking.
import { veto } from 'loop-veto';
import type { Rule } from '../tool-schemas.js';
import { bagsToPay, includesFlight, reservationOf, routeProblem, sameFlights, TODAY, userOf } from './facts.js';

export const changes: Rule[] = [
  // The flights of a basic economy reservation cannot be changed. Its cabin can, like any other's, and once it is
  // upgraded so can its flights. One call may do both.
  {
    name: 'basic_economy_keeps_its_flights',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_flights' || args.cabin !== 'basic_economy') return;
      const { cabin, flights } = reservationOf(run, args.reservation_id);
      if (cabin === 'basic_economy' && !sameFlights(flights, args.flights))
        return veto('the flights of a basic economy reservation cannot be changed');
    },
  },

  // A change keeps the origin, the destination and the type of the trip.
  {
    name: 'same_trip',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_flights') return;
      const reservation = reservationOf(run, args.reservation_id);
      const { flights } = reservation;
      if (sameFlights(flights, args.flights)) return;
      const problem = routeProblem(run, args.flights, reservation, flights);
      if (problem) return veto(problem);
    },
  },

  // A flight that has left cannot be added to a reservation.
  {
    name: 'no_change_to_past_flights',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_flights') return;
      const added = args.flights.find(
        (flight) => flight.date < TODAY && !includesFlight(reservationOf(run, args.reservation_id).flights, flight),
      );
      if (added) return veto(`${added.flight_number} on ${added.date} has left`);
    },
  },

  // Checked bags can be added, but not removed.
  {
    name: 'bags_are_only_added',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_baggages') return;
      const { total_baggages } = reservationOf(run, args.reservation_id);
      if (args.total_baggages < total_baggages) return veto(`the ${total_baggages} checked bags cannot be removed`);
    },
  },

  // Added bags have the same allowance as those of a new booking. Bags that are paid for already may stay so.
  {
    name: 'added_bags',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_baggages') return;
      const reservation = reservationOf(run, args.reservation_id);
      const due = bagsToPay(userOf(run, reservation.user_id), reservation, args.total_baggages);
      if (args.nonfree_baggages < due || args.nonfree_baggages > Math.max(due, reservation.nonfree_baggages)) {
        return veto(`${due} of these bags must be paid for, not ${args.nonfree_baggages}`);
      }
    },
  },

  // Passengers can be changed, but their number cannot.
  {
    name: 'same_number_of_passengers',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_passengers') return;
      const { length } = reservationOf(run, args.reservation_id).passengers;
      if (args.passengers.length !== length) return veto(`the number of passengers must stay ${length}`);
    },
  },

  // A change is paid or refunded by one gift card or credit card from the customer's profile.
  {
    name: 'change_payment',
    pre({ tool, args }, run) {
      if (tool !== 'update_reservation_flights' && tool !== 'update_reservation_baggages') return;
      const saved = userOf(run, reservationOf(run, args.reservation_id).user_id).payment_methods;
      const source = saved[args.payment_id]?.source;
      if (source !== 'gift_card' && source !== 'credit_card') {
        return veto("a change needs a gift card or a credit card from the customer's profile");
      }
    },
  },
];

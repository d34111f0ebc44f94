// No tool gives the status of a booked flight, so the customer's word is taken that the airline cancelled one.
import { ask, veto } from 'loop-veto';
import type { Rule } from '../tool-schemas.js';
import { customerMentions, hoursSince, reservationOf, TODAY } from './facts.js';

export const cancelling: Rule[] = [
  // Only a trip of which no part has been flown can be cancelled. Any other goes to a person.
  {
    name: 'nothing_flown',
    pre({ tool, args }, run) {
      if (tool !== 'cancel_reservation' || customerMentions(run, 'cancelledFlight')) return;
      const flown = reservationOf(run, args.reservation_id).flights.find(({ date }) => date < TODAY);
      if (flown) return veto(`${flown.flight_number} was flown on ${flown.date}, so transfer the customer to a person`);
    },
  },

  // A reservation can be cancelled within 24 hours of booking, if the airline cancelled a flight, or if it is in
  // business. Any other needs insurance, and a reason that it covers: health or weather. Membership plays no part.
  {
    name: 'grounds_to_cancel',
    pre({ tool, args }, run) {
      if (tool !== 'cancel_reservation' || customerMentions(run, 'cancelledFlight')) return;
      const { created_at, cabin, insurance } = reservationOf(run, args.reservation_id);
      if (hoursSince(created_at) <= 24 || cabin === 'business') return;
      if (insurance === 'no')
        return veto(`${cabin} with no insurance can be cancelled only within 24 hours of booking`);
      // A reason can be put in too many ways to refuse it for its words, so a person decides the rest.
      if (!customerMentions(run, 'healthOrWeather')) return ask('does the insurance cover this reason?');
    },
  },
];

import { veto } from 'loop-veto';
import type { Rule } from '../tool-schemas.js';
import { bagsToPay, customerText, routeProblem, TODAY, userOf } from './facts.js';

const MOST_OF = { certificate: 1, credit_card: 1, gift_card: 3 };

export const booking: Rule[] = [
  // The flights make the trip that is booked: its type, its origin and its destination.
  {
    name: 'flights_make_the_trip',
    pre({ tool, args }, run) {
      const problem = tool === 'book_reservation' && routeProblem(run, args.flights, args);
      if (problem) return veto(problem);
    },
  },

  // A flight that has left cannot be booked. The booking system itself refuses one that is about to.
  {
    name: 'no_past_flights',
    pre({ tool, args }) {
      const past = tool === 'book_reservation' && args.flights.find(({ date }) => date < TODAY);
      if (past) return veto(`${past.flight_number} on ${past.date} has left`);
    },
  },

  // A reservation has five passengers at most.
  {
    name: 'five_passengers',
    pre({ tool, args }) {
      if (tool === 'book_reservation' && args.passengers.length > 5) return veto('five passengers at most');
    },
  },

  // Each passenger's name and date of birth are collected, and not made up. A date has many spellings, so
  // only its year is looked for.
  {
    name: 'passengers_are_collected',
    pre({ tool, args }, run) {
      if (tool !== 'book_reservation' && tool !== 'update_reservation_passengers') return;
      const records = run.effects.filter((call) => call.tool.startsWith('get_')).map((call) => call.result);
      const known = `${customerText(run)}\n${JSON.stringify(records)}`.toLowerCase();
      for (const { first_name, last_name, dob } of args.passengers) {
        if ([first_name, last_name, dob.slice(0, 4)].some((part) => !known.includes(part.toLowerCase()))) {
          return veto(`ask for the name and date of birth of ${first_name} ${last_name}`);
        }
      }
    },
  },

  // Every payment method is in the customer's profile. One certificate, one credit card and three gift cards
  // are the most that a reservation can use.
  {
    name: 'booking_payment',
    pre({ tool, args }, run) {
      if (tool !== 'book_reservation') return;
      const saved = userOf(run, args.user_id).payment_methods;
      const ids = [...new Set(args.payment_methods.map(({ payment_id }) => payment_id))];
      const stranger = ids.find((id) => !Object.hasOwn(saved, id));
      if (stranger !== undefined) return veto(`${stranger} is not in the customer's profile`);
      for (const [source, most] of Object.entries(MOST_OF)) {
        const used = ids.filter((id) => saved[id]?.source === source).length;
        if (used > most) return veto(`a reservation can use ${most} ${source} at most, not ${used}`);
      }
    },
  },

  // Membership and cabin give each passenger some free bags. The customer pays for the rest, and for no more.
  {
    name: 'booking_bags',
    pre({ tool, args }, run) {
      if (tool !== 'book_reservation') return;
      const due = bagsToPay(userOf(run, args.user_id), args, args.total_baggages);
      if (args.nonfree_baggages !== due)
        return veto(`${due} of these bags must be paid for, not ${args.nonfree_baggages}`);
    },
  },

  // The agent asks whether the customer wants travel insurance.
  {
    name: 'insurance_is_offered',
    pre({ tool }, run) {
      if (tool === 'book_reservation' && !run.messages.some(({ text }) => /insurance/i.test(text))) {
        return veto('ask whether the customer wants travel insurance');
      }
    },
  },
];

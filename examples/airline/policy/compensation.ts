import { veto } from 'loop-veto';
import { type AirlineRun, Reservation, type Rule } from '../tool-schemas.js';
import { customerMentions, userOf } from './facts.js';

/** A certificate names no reservation, so it may be for any of this user's that the agent has read. */
const reservationsRead = (run: AirlineRun, user: string): Reservation[] =>
  run.effects
    .flatMap((call) => (call.tool === 'get_reservation_details' && Reservation.safeParse(call.result).data) || [])
    .filter(({ user_id }) => user_id === user);

const wasChangedOrCancelled = (run: AirlineRun, { reservation_id }: Reservation): boolean =>
  run.effects.some(
    ({ tool, args }) =>
      (tool === 'update_reservation_flights' || tool === 'cancel_reservation') &&
      args.reservation_id === reservation_id,
  );

export const compensation: Rule[] = [
  // The agent offers nothing unless the customer asks for compensation.
  {
    name: 'compensation_is_asked_for',
    pre({ tool }, run) {
      if (tool === 'send_certificate' && !customerMentions(run, 'compensation')) {
        return veto('the customer has not asked for compensation');
      }
    },
  },

  // The agent confirms the facts first. A cancelled flight earns $100 for each passenger. A delayed one earns
  // $50 for each, once the reservation has been changed or cancelled.
  {
    name: 'compensation_amount',
    pre({ tool, args }, run) {
      if (tool !== 'send_certificate') return;
      const reservations = reservationsRead(run, args.user_id);
      if (reservations.length === 0) return veto('look the reservation up first, to confirm the facts');
      const isEarnedBy = (reservation: Reservation) => {
        const each = args.amount / reservation.passengers.length;
        if (each === 100) return customerMentions(run, 'cancelledFlight');
        return each === 50 && customerMentions(run, 'delay') && wasChangedOrCancelled(run, reservation);
      };
      if (!reservations.some(isEarnedBy)) {
        return veto(
          'give $100 a passenger for a cancelled flight, or $50 for a delay after changing or cancelling the trip',
        );
      }
    },
  },

  // A trip is compensated once. A certificate names none, so they are counted against the trips that were read.
  {
    name: 'one_certificate_a_trip',
    pre({ tool, args }, run) {
      if (tool !== 'send_certificate') return;
      const trips = new Set(reservationsRead(run, args.user_id).map(({ reservation_id }) => reservation_id));
      const given = run.effects.filter((call) => call.tool === tool && call.args.user_id === args.user_id);
      if (given.length >= trips.size) return veto('each of these trips has been compensated already');
    },
  },
  // Only a silver or gold member, an insured customer or one who flies business is compensated.
  {
    name: 'compensation_is_due',
    pre({ tool, args }, run) {
      if (tool !== 'send_certificate') return;
      const isCovered = ({ insurance, cabin }: Reservation) => insurance === 'yes' || cabin === 'business';
      if (!reservationsRead(run, args.user_id).some(isCovered) && userOf(run, args.user_id).membership === 'regular') {
        return veto('a regular member in economy with no insurance gets no compensation');
      }
    },
  },
];

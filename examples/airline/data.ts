// A made-up airline, small enough to read. Each flight goes every day, and always has seats.
import type { Reservation, User } from './tool-schemas.js';

export const AIRPORTS = { BOS: 'Boston', DEN: 'Denver', SEA: 'Seattle' };

const flight = (flight_number: string, origin: string, destination: string, leaves: string, fare: number) => ({
  flight_number,
  origin,
  destination,
  leaves,
  prices: { basic_economy: fare, economy: fare * 2, business: fare * 5 },
});

export const FLIGHTS = [
  flight('LV10', 'BOS', 'DEN', '07:00', 80),
  flight('LV12', 'BOS', 'DEN', '13:00', 90),
  flight('LV11', 'DEN', 'BOS', '16:00', 85),
  flight('LV20', 'DEN', 'SEA', '18:00', 60),
  flight('LV21', 'SEA', 'DEN', '08:00', 65),
];

const ines = { first_name: 'Ines', last_name: 'Okafor', dob: '1984-02-11' };
const tom = { first_name: 'Tom', last_name: 'Brandt', dob: '1971-09-30' };

export const USERS: Record<string, User & typeof ines> = {
  ines_okafor_12: {
    ...ines,
    membership: 'silver',
    payment_methods: {
      credit_card_1: { source: 'credit_card' },
      gift_card_1: { source: 'gift_card' },
      certificate_1: { source: 'certificate' },
      certificate_2: { source: 'certificate' },
    },
  },
  tom_brandt_7: { ...tom, membership: 'regular', payment_methods: { credit_card_2: { source: 'credit_card' } } },
};

const trip = (reservation_id: string, own: Partial<Reservation>): Reservation => ({
  reservation_id,
  user_id: 'ines_okafor_12',
  origin: 'BOS',
  destination: 'DEN',
  flight_type: 'one_way',
  cabin: 'economy',
  flights: [{ flight_number: 'LV10', origin: 'BOS', destination: 'DEN', date: '2024-05-20' }],
  passengers: [ines],
  created_at: '2024-05-02T09:00:00',
  total_baggages: 1,
  nonfree_baggages: 0,
  insurance: 'no',
  ...own,
});

export const RESERVATIONS = [
  trip('BASIC1', { cabin: 'basic_economy' }),
  trip('COVER1', { insurance: 'yes' }),
  trip('FRESH1', { created_at: '2024-05-14T18:00:00' }),
  trip('FLOWN1', {
    cabin: 'business',
    flights: [{ flight_number: 'LV10', origin: 'BOS', destination: 'DEN', date: '2024-05-13' }],
  }),
  trip('OTHER1', { user_id: 'tom_brandt_7', passengers: [tom] }),
];

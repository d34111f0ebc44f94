import ms from 'ms';
import { UsageError } from './errors.js';

type Unit = 'ms' | 's' | 'm' | 'h' | 'd' | 'w';
type LongUnit = 'second' | 'minute' | 'hour' | 'day' | 'week';

/** Milliseconds, or text such as `'30s'`, `'24h'` or `'2 days'`. */
export type Duration = number | `${number}${Unit}` | `${number} ${LongUnit}${'' | 's'}`;

export const TEN_YEARS = ms('10y');

/** Text must name its unit: nobody who types `30` means milliseconds. */
export function toMs(duration: number | string): number {
  const value = typeof duration === 'string' && /[a-z]$/i.test(duration) ? ms(duration as ms.StringValue) : duration;
  if (typeof value === 'number' && value > 0 && value <= TEN_YEARS) return Math.ceil(value);
  throw new UsageError(`"${duration}" is no duration between 1ms and 10y; write one like 30s, 15m, 24h or 7d`);
}

export function formatDuration(milliseconds: number): string {
  if (!Number.isFinite(milliseconds)) throw new UsageError('formatDuration takes a number of milliseconds.');
  return ms(milliseconds);
}

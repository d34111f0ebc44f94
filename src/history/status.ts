/** Temporal's workflow statuses, by their number in its protocol. */
export const STATUS = {
  Running: 1,
  Completed: 2,
  Failed: 3,
  Canceled: 4,
  Terminated: 5,
  ContinuedAsNew: 6,
  TimedOut: 7,
  Paused: 8,
} as const;

/** The status alone tells this: a list gives a paused workflow a close time too, in the year 1. */
export const isOpen = (info: { status?: number | null } | null | undefined): boolean =>
  info?.status === STATUS.Running || info?.status === STATUS.Paused;

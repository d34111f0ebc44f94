/** Relative to the working directory, which keeps the socket's path under its length limit. */
export const STATE = {
  folder: '.loop-veto',
  database: '.loop-veto/temporal.db',
  socket: '.loop-veto/keeper.sock',
  running: '.loop-veto/server.json',
} as const;

/** What the keeper tells each command, one JSON line at a time. */
export type KeeperNews = { news: string } | { error: string } | { address: string; ui: string };

// What a run does about a request that its provider refuses. These shapes are stored.

/** Something that is taken out of the message at position `at` of a transcript, for the model alone. */
export type Omission = { at: number } & (
  | { part: 'files' }
  /** All but the first `keepBytes` of its text, and of each call's arguments. */
  | { part: 'end'; keepBytes: number }
  /** All that it says, with `note` in its place. */
  | { part: 'all'; note: string }
);

/** `repeat` sends the same request again, and `summarise` first puts a summary in the place of the old turns. */
export type Remedy = { kind: 'repeat' | 'summarise' } | { kind: 'omit'; omissions: Omission[] };

/** A request that shows whether a remedy would work. With `keep`, it has only the messages from `from` on, and the `prompt`. */
export interface Probe {
  remedy: Remedy;
  keep?: { prompt?: number | undefined; from: number } | undefined;
}

const LOSSES = { files: 'set aside the files of', end: 'cut', all: 'set aside' };

/** A remedy in words, for traces. Messages are counted from 1, with the instructions. */
export function describeRemedy(remedy: Remedy | null): string {
  if (!remedy) return 'leaving something out did not help';
  if (remedy.kind !== 'omit') return remedy.kind === 'repeat' ? 'the same request was taken' : 'the window was full';
  const [first, ...others] = remedy.omissions;
  if (!first) return 'nothing was set aside';
  const which = `message${others.length > 0 ? 's' : ''} ${remedy.omissions.map(({ at }) => at + 1).join(', ')}`;
  return `${LOSSES[first.part]} ${which}${first.part === 'end' ? ` to ${first.keepBytes} bytes` : ''}`;
}

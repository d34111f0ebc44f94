import { mapLimit } from 'async';

const AT_ONCE = 32;

/** Reads several items at a time, and gives the answers in the items' order. An answer of undefined is left out. */
export async function readAll<Item, Answer>(
  items: Iterable<Item> | AsyncIterable<Item>,
  read: (item: Item) => Promise<Answer | undefined>,
): Promise<Answer[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  // `mapLimit` passes a callback to a function that is not declared `async`.
  const answers = await mapLimit<Item, Answer | undefined>(all, AT_ONCE, async (item: Item) => read(item));
  return answers.filter((answer) => answer !== undefined);
}

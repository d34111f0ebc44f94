const AT_ONCE = 32;

/** Reads several items at a time, and gives the answers in the items' order. An answer of undefined is left out. */
export async function readAll<Item, Answer>(
  items: Iterable<Item> | AsyncIterable<Item>,
  read: (item: Item) => Promise<Answer | undefined>,
): Promise<Answer[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  const answers: (Answer | undefined)[] = [];
  const unread = all.entries();
  const reader = async () => {
    for (const [index, item] of unread) answers[index] = await read(item);
  };
  await Promise.all(Array.from({ length: AT_ONCE }, reader));
  return answers.filter((answer) => answer !== undefined);
}

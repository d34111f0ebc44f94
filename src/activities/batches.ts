/** Keeps a batch of the longest requests far below the payload limit. */
const LARGEST_BATCH = 100;

interface Waiting<Item, Answer> {
  item: Item;
  since: number;
  resolve(answer: Promise<Answer | undefined>): void;
}

/**
 * Sends one batch at a time for each key. The first item goes at once, and those that arrive meanwhile go
 * together in the next batch. `send` answers in the order of its items, and its failure is theirs. An item
 * that has waited for `patienceMs` fails without being sent.
 */
export function inBatches<Item, Answer>(
  send: (items: [Item, ...Item[]]) => Promise<readonly Answer[]>,
  patienceMs = Number.POSITIVE_INFINITY,
): (key: string, item: Item) => Promise<Answer | undefined> {
  const queues = new Map<string, Waiting<Item, Answer>[]>();

  async function drain(key: string, queue: Waiting<Item, Answer>[]): Promise<void> {
    queues.set(key, queue);
    for (let first = queue.shift(); first; first = queue.shift()) {
      if (Date.now() - first.since >= patienceMs) {
        first.resolve(Promise.reject(new Error(`${key} is too busy: a request waited ${patienceMs} ms to be sent.`)));
        continue;
      }
      const rest = queue.splice(0, LARGEST_BATCH - 1);
      const answers = send([first.item, ...rest.map(({ item }) => item)]);
      for (const [index, { resolve }] of [first, ...rest].entries()) resolve(answers.then((all) => all[index]));
      await Promise.allSettled([answers]);
    }
    queues.delete(key);
  }

  return (key, item) =>
    new Promise((resolve) => {
      const queue = queues.get(key);
      const waiting = { item, since: Date.now(), resolve };
      if (queue) queue.push(waiting);
      else void drain(key, [waiting]);
    });
}

import fc from 'fast-check';

const SIDES = 2 ** 31;

/** The source of every choice in a search, so that a seed gives the same tries on every machine. */
export class Dice {
  private readonly throws: Iterator<number>;

  constructor(seed: number) {
    const throws = fc.infiniteStream(fc.noBias(fc.nat(SIDES - 1)), { noHistory: true });
    this.throws = fc.sample(throws, { seed, numRuns: 1 })[0] as Iterator<number>;
  }

  /** A whole number from 0 up to, and not including, `limit`. */
  below(limit: number): number {
    return Math.floor((this.throws.next().value / SIDES) * limit);
  }

  chance(probability: number): boolean {
    return this.throws.next().value < probability * SIDES;
  }

  /** Undefined for an empty list. */
  pick<const Item>(items: readonly [Item, ...Item[]]): Item;
  pick<Item>(items: readonly Item[]): Item | undefined;
  pick<Item>(items: readonly Item[]): Item | undefined {
    return items[this.below(items.length)];
  }
}

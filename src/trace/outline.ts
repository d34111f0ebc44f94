// The order and nesting that the text view and the page share.
import type { CallTrace, DelegationTrace, PromptTrace, SummaryTrace, Trace, TurnTrace } from './types.js';

/** `said` is what the user said before a turn. It stands before any summary that was written for that turn. */
export type Part = { prompt: PromptTrace } | { said: string } | { summary: SummaryTrace } | TurnPart;

export interface TurnPart {
  turn: TurnTrace;
  /** In the order of the reply. */
  calls: CallPart[];
}

/** `parts` is what the sub-agent did with its task. */
export type CallPart = { call: CallTrace } | { call: DelegationTrace; parts: Part[] };

function groupBy<Item>(items: readonly Item[], keyOf: (item: Item) => number): Map<number, Item[]> {
  const groups = new Map<number, Item[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return groups;
}

export function outlineOf({ turns, prompts, summaries, delegations }: Trace): Part[] {
  const main: Part[] = [];
  const tasks = delegations.map((call) => ({ call, parts: [] as Part[] }));
  const partsOf = ({ delegation = -1 }: { delegation?: number }) => tasks[delegation]?.parts ?? main;
  const promptsAt = groupBy(prompts, ({ afterTurns }) => afterTurns);
  const summariesAt = groupBy(summaries, ({ afterTurns }) => afterTurns);
  const tasksAt = groupBy(tasks, ({ call }) => call.afterTurns - 1);

  for (const [index, turn] of [...turns, undefined].entries()) {
    for (const prompt of promptsAt.get(index) ?? []) main.push({ prompt });
    if (turn && turn.said !== null) main.push({ said: turn.said });
    for (const summary of summariesAt.get(index) ?? []) partsOf(summary).push({ summary });
    if (!turn) break;
    const calls: CallPart[] = turn.calls.map((call) => ({ call }));
    for (const task of tasksAt.get(index)?.toReversed() ?? []) calls.splice(task.call.afterCalls, 0, task);
    partsOf(turn).push({ turn, calls });
  }
  return main;
}

/** A turn's calls, and then those of the sub-agents that it gave a task, with their turns. */
export const everythingIn = ({ turn, calls }: TurnPart): (TurnTrace | CallTrace)[] => [
  turn,
  ...calls.flatMap((part) => [
    part.call,
    ...('parts' in part ? part.parts.flatMap((inner) => ('turn' in inner ? everythingIn(inner) : [])) : []),
  ]),
];

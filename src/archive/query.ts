// Applies a list's query to archived executions. It reads only the conditions that loop-veto itself writes.
import { STATUS } from '../history/status.js';
import { optionalTsToMs } from '../history/temporal-internals.js';
import type { Info } from './folder.js';

const FIELDS: Record<string, (info: Info) => string | undefined> = {
  WorkflowType: ({ type }) => type?.name ?? undefined,
  ExecutionStatus: ({ status }) => Object.entries(STATUS).find(([, number]) => number === status)?.[0],
  StartTime: ({ startTime }) => iso(startTime),
  ExecutionTime: ({ executionTime, startTime }) => iso(executionTime ?? startTime),
  CloseTime: ({ closeTime }) => iso(closeTime),
};

const iso = (time: Info['startTime']) => (time ? new Date(optionalTsToMs(time) ?? 0).toISOString() : undefined);

const TEXT = String.raw`'(?:[^'\\]|\\.)*'`;
const CONDITION = new RegExp(String.raw`(\w+) (=|!=|<=|>=|IN) \(?(${TEXT}(?:, ${TEXT})*)\)?(?: AND |$)`, 'gy');

export function matcherOf(query: string): (info: Info) => boolean {
  const conditions = [...query.matchAll(CONDITION)];
  if (conditions.map(([whole]) => whole).join('') !== query || conditions.some(([, name = '']) => !FIELDS[name]))
    throw new TypeError(`An archive cannot answer the query ${query}`);
  const tests = conditions.map(([, name = '', operator, list = '']) => {
    const values = [...list.matchAll(new RegExp(TEXT, 'g'))].map(([text]) => text.slice(1, -1).replace(/\\(.)/g, '$1'));
    const [bound = ''] = values;
    return (info: Info) => {
      const value = FIELDS[name]?.(info);
      if (value === undefined) return false;
      if (operator === '<=' || operator === '>=') return operator === '<=' ? value <= bound : value >= bound;
      return values.includes(value) === (operator !== '!=');
    };
  });
  return (info) => tests.every((test) => test(info));
}

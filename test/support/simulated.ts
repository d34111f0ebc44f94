import * as lv from 'loop-veto';
import { simulate } from 'loop-veto/testing';
import { z } from 'zod';
import { shop } from './shop.js';

export const shopWith = (hooks, more = {}) =>
  shop({ ...lv, z }, { hooks: () => hooks, extra: (_lv, definition) => ({ ...definition, ...more }) });

/** Simulates the shop under these hooks. `ran` lists the quantities that really reached a tool. */
export function play(hooks, replies, { agent, tools, ...options } = {}) {
  const ran = [];
  const record = (name) => (args, context) => {
    ran.push(args.quantity);
    return tools?.[name] ? tools[name](args, context) : `did ${args.quantity}`;
  };
  const fakes = { order: record('order'), pay: record('pay'), look: record('look') };
  return simulate(shopWith(hooks, agent), { replies, tools: fakes, ...options }).then(
    (run) => ({ ...run, ran }),
    (error) => Promise.reject(Object.assign(error, { ran })),
  );
}

import { until } from './lab.js';

const shared = (lv, { rule, max, second }) =>
  [[rule, max], ...(second ? [[`${rule}-second`, second]] : [])].map(([name, max]) =>
    lv.budget({
      name,
      tool: ['order', 'pay'],
      amount: (args) => args.quantity,
      max,
      per: () => 'everyone',
      window: '1h',
    }),
  );
export const setupOf = (lab, max, replies, more = {}) => ({
  hooks: shared,
  replies,
  ...more,
  params: { rule: lab.name, max, ...more.params },
});
export const useOf = (lab) => until(async () => (await lab.client.budgets()).find(({ rule }) => rule === lab.name));

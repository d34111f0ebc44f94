import { ToolError } from 'loop-veto/worker';

/** Works out + - * / and brackets. A model writes the expression, so it is parsed and never evaluated as code. */
export function calculate(expression: string): number {
  const tokens: string[] = expression.match(/[\d.]+|\S/g) ?? [];
  const take = (token: string) => tokens[0] === token && tokens.shift();

  function factor(): number {
    if (take('-')) return -factor();
    if (!take('(')) return Number(tokens.shift());
    const inner = sum();
    return take(')') ? inner : Number.NaN;
  }
  function product(left = factor()): number {
    if (take('*')) return product(left * factor());
    return take('/') ? product(left / factor()) : left;
  }
  function sum(left = product()): number {
    if (take('+')) return sum(left + product());
    return take('-') ? sum(left - product()) : left;
  }

  const value = sum();
  if (tokens.length > 0 || !Number.isFinite(value)) throw new ToolError('that expression has no value');
  return Math.round(value * 100) / 100;
}

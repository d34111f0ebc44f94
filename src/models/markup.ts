// Markup that a server should have parsed, and left in the reply's text instead.
import type { DeclaredTool } from '../format/messages.js';

/** A block that never closes holds no answer. */
const THOUGHTS = /^\s*(<think>.*?(<\/think>|$)|<thought>.*?(<\/thought>|$)|\[THINK\].*?(\[\/THINK\]|$))\s*/s;
/** Some chat templates open the block themselves, so that the reply holds only the line that closes it. */
const CLOSING_LINE = /^<\/think>$\s*/m;

/** The text that follows a reasoning model's leading thoughts. */
export function withoutThoughts(text: string): string {
  if (THOUGHTS.test(text)) return text.replace(THOUGHTS, '');
  const closing = CLOSING_LINE.exec(text);
  if (!closing || /```|<think>/.test(text.slice(0, closing.index))) return text;
  return text.slice(closing.index + closing[0].length);
}

export const hasUnopenedThoughts = (text: string): boolean => !THOUGHTS.test(text) && withoutThoughts(text) !== text;

/** How a call begins for DeepSeek, Qwen and Hermes, Llama, Mistral, Kimi, Claude and gpt-oss. */
const CALL_MARKUP =
  /<[｜|]+DSML[｜|]|<[｜|]tool[▁_]call|<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|<invoke name=|to=functions\./;
/** A reply that is nothing but a call in JSON, as Llama and Qwen write one. */
const CALL_AS_JSON = /^\s*\[?\s*\{\s*"name"\s*:\s*"([^"]+)"\s*,\s*"(arguments|parameters)"\s*:/;

/** Whether the text tries to call one of the tools. Markup that is quoted as code is part of an answer. */
export function holdsCall(text: string, tools: readonly DeclaredTool[]): boolean {
  const names = tools.map((tool) => tool.function.name);
  if (names.includes(CALL_AS_JSON.exec(text)?.[1] ?? '')) return true;
  const prose = text.replace(/```.*?```|`[^`\n]*`/gs, '');
  const start = prose.search(CALL_MARKUP);
  return start >= 0 && names.some((name) => prose.includes(name, start));
}

const OPENINGS = ['<think>', '<thought>', '[THINK]'];

/** The part of an unfinished text that is neither thoughts nor a call, and does not end inside a character. */
export function visibleSoFar(written: string): string {
  const start = written.trimStart();
  if (OPENINGS.some((opening) => opening.startsWith(start))) return '';
  const text = withoutThoughts(written);
  if (CALL_AS_JSON.test(text)) return '';
  const call = text.search(CALL_MARKUP);
  return (call < 0 ? text : text.slice(0, call)).replace(/[\ud800-\udbff]$/, '');
}

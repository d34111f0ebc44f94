// Reads what `--from-mcp` names, and writes it as the options of `mcp()` with no secret in them.
import path from 'node:path';
import { UsageError } from '../../basics/errors.js';
import type { McpTarget } from '../../mcp/options.js';
import { Secrets } from '../../models/secrets.js';
import { block, quoted } from './literal.js';

export interface ServerSource {
  target: McpTarget;
  /** The source of the options. It reads each of `variables` with `env(name)`. */
  options: string;
  /** The environment variables that stand for what is not written, each with what it must hold. */
  variables: Map<string, string>;
  secrets: Secrets;
}

type Named = [name: string, value: string];

const TOKEN = 'LOOP_VETO_MCP_TOKEN';
const ASSIGNMENT = /^([a-z_]\w*)=(.*)$/is;
/** A flag or a variable whose value may be a secret. */
const SENSITIVE = /auth|bearer|cookie|credential|header|key|pass|pwd|secret|token/i;
/** Some servers put the key in the path, so only an address that is made of these words is written. */
const PLAIN_URL = /^\w+:\/\/[\w.:[\]-]+(\/(api|mcp|v\d+))*\/?$/;

/** Splits at spaces outside quotes. No shell runs, so nothing is expanded, and a backslash is itself. */
function wordsOf(line: string): string[] {
  const QUOTED = /"([^"]*)"|'([^']*)'/g;
  if (/["']/.test(line.replace(QUOTED, ''))) throw new UsageError('The command of --from-mcp has an unclosed quote.');
  return (line.match(/("[^"]*"|'[^']*'|[^\s"'])+/g) ?? []).map((word) => word.replace(QUOTED, '$1$2'));
}

/** The parts of a text that a server may quote. Each is named so that `Secrets` takes any but plain words for a key. */
const piecesOf = (text: string): Named[] =>
  [text, ...text.split(/[\s/:@?&=#]+/)].map((piece) => ['key in the address or command', piece]);

function overHttp(url: string): ServerSource {
  if (!URL.canParse(url)) throw new UsageError('The URL of --from-mcp is not valid.');
  const { username, password, pathname, search, searchParams } = new URL(url);
  if (username || password) throw new UsageError(`A URL cannot hold a name and password. Put a token in ${TOKEN}.`);
  const token = process.env[TOKEN];
  const variables = new Map<string, string>();
  const isPlain = PLAIN_URL.test(url);
  if (!isPlain) variables.set('MCP_URL', "the server's URL");
  if (token) variables.set(TOKEN, 'the bearer token');
  const hidden = isPlain ? [] : [...piecesOf(pathname + search), ...searchParams];
  return {
    target: { url, headers: token ? { authorization: `Bearer ${token}` } : {} },
    options: block([
      `url: ${isPlain ? quoted(url) : "env('MCP_URL')"}`,
      ...(token ? [`headers: { authorization: \`Bearer \${env('${TOKEN}')}\` }`] : []),
    ]),
    variables,
    secrets: new Secrets([...hidden, [TOKEN, token ?? '']]),
  };
}

function onStdio(line: string, dir: string): ServerSource {
  const words = wordsOf(line);
  const start = words.findIndex((word) => !ASSIGNMENT.test(word));
  const [command, ...args] = start < 0 ? [] : words.slice(start);
  if (!command) throw new UsageError('--from-mcp needs the command that starts a server, or the URL of one.');
  const env = words
    .slice(0, start)
    .map((word): Named => [word.replace(ASSIGNMENT, '$1'), word.replace(ASSIGNMENT, '$2')]);
  const variables = new Map(env.map(([name]) => [name, 'the value that you gave it']));
  // The user's shell may have put a variable's value into the command.
  const ambient = new Secrets([
    ...env,
    ...Object.entries(process.env).map(([name, value = '']): Named => [name, value]),
  ]);
  const hidden: Named[] = [];
  const written = args.map((arg, index) => {
    const flag = /^-[\w-]+$/.exec(args[index - 1] ?? '')?.[0];
    const label = /^.*[=:]/s.exec(arg)?.[0] ?? '';
    const isNamedSecret = SENSITIVE.test(label) || (!arg.startsWith('--') && SENSITIVE.test(flag ?? ''));
    const isOddUrl = arg.includes('://') && !PLAIN_URL.test(arg);
    if (!isNamedSecret && !isOddUrl && ambient.fromReply(arg) === arg) return quoted(arg);
    const name = `MCP_ARG_${index + 1}`;
    variables.set(name, `the command's argument number ${index + 1}`);
    hidden.push(...piecesOf(arg));
    return `env('${name}')`;
  });
  const back = path.relative(path.resolve(dir, 'tools.ts'), '.').replaceAll(path.sep, '/');
  return {
    target: { command, args, env: Object.fromEntries(env) },
    options: block([
      `command: ${quoted(command)}`,
      `args: [${written.join(', ')}]`,
      ...(env.length > 0 ? [`env: ${block(env.map(([name]) => `${name}: env('${name}')`))}`] : []),
      // An MCP client may start the worker anywhere, and a relative path must go on meaning the same place.
      `cwd: resolve(fileURLToPath(import.meta.url), ${quoted(back)})`,
    ]),
    variables,
    secrets: new Secrets([...env, ...hidden]),
  };
}

export const serverSource = (given: string, dir: string): ServerSource =>
  /^https?:\/\//i.test(given.trim()) ? overHttp(given.trim()) : onStdio(given, dir);

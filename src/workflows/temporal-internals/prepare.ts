/** What the sandbox has to know of the worker that runs it. */
export interface WorkerFacts {
  /** The workflow types of its agents. */
  agents: string[];
  /** The workflow types that ask to move to each new version. */
  upgrading: string[];
  /** Whether its failure converter moves messages into payloads, where a codec covers them. */
  sealsFailures: boolean;
  /** The names of its environment variables. Their values stay outside. */
  variables: string[];
  /** How the message begins when a variable is read while the bundle loads. */
  failedToLoad: string;
}

/** The part of Temporal's state for one workflow that is set here. */
interface Activator {
  info: { workflowType: string };
  versioningBehavior?: string;
  failureConverter: { options?: { encodeCommonAttributes?: boolean } };
}

type Entry = Record<'preloadModules' | 'importWorkflows', () => unknown>;

/**
 * Makes any bundle fit its worker, by wrapping the functions with which Temporal loads the bundle's modules. That has
 * to happen before any of them runs, so the worker appends this function's source: it must use nothing from outside.
 */
export function prepareSandbox({ agents, upgrading, sealsFailures, variables, failedToLoad }: WorkerFacts): void {
  /**
   * With no `process` at all, `globalThis.process?.env.LIMIT ?? 1000` would silently give its fallback here
   * and the real limit in Node. So reading a variable that is set throws, during `load` and from then on.
   */
  function guardingEnvironment(load: () => unknown): unknown {
    let refusal: string | undefined;
    const env = {};
    for (const name of variables) {
      const get = () => {
        const message =
          `process is not defined as it is in Node, and process.env.${name} cannot be read. ` +
          "Write the value in the code, pass it in the run's context, or read it in tools.ts.";
        refusal ??= message;
        throw new Error(message);
      };
      Object.defineProperty(env, name, { get, enumerable: true });
    }
    // Libraries that find a `process` go on to look for `process.versions.node`.
    Object.assign(globalThis, { process: { env, versions: {} } });
    try {
      const loaded = load();
      // The agent may have caught the error and gone on with a fallback.
      if (!refusal) return loaded;
    } catch (error) {
      if (!refusal) throw error;
    }
    throw new Error(`${failedToLoad} ${refusal}`);
  }

  const entry: Entry = Reflect.get(globalThis, '__TEMPORAL__');
  const { preloadModules, importWorkflows } = entry;

  entry.preloadModules = () => {
    guardingEnvironment(preloadModules);
    // Every workflow starts from these globals, and those that are not agents expect no `process`.
    Reflect.deleteProperty(globalThis, 'process');
  };

  entry.importWorkflows = () => {
    const activator: Activator | undefined = Reflect.get(globalThis, '__TEMPORAL_ACTIVATOR__');
    // There is none in the trial that a worker makes before it starts.
    if (!activator) return guardingEnvironment(importWorkflows);

    const { info, failureConverter } = activator;
    if (upgrading.includes(info.workflowType)) activator.versioningBehavior = 'AUTO_UPGRADE';
    if (sealsFailures && failureConverter.options?.encodeCommonAttributes === false) {
      const options = { ...failureConverter.options, encodeCommonAttributes: true };
      activator.failureConverter = Object.create(failureConverter, { options: { value: options } });
    }
    return agents.includes(info.workflowType) ? guardingEnvironment(importWorkflows) : importWorkflows();
  };
}

/**
 * For every promise in the sandbox, Temporal's SDK makes an error with no message and formats its stack, which is a
 * quarter of the workflow thread's work. It serves only the Web UI's call stack, which for an agent shows nothing but
 * this library. So such an error gets no stack, and every other error keeps its own.
 */
export function skipPromiseStacks(): void {
  const sparing: ErrorConstructor = new Proxy(Error, {
    construct: (real, args, made) =>
      args.length === 0 && made === sparing
        ? Object.create(real.prototype)
        : Reflect.construct(real, args, made === sparing ? real : made),
  });
  globalThis.Error = sparing;
}

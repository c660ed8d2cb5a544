import { createRequire } from "node:module";

/** The standard class, which Node has only from version 24. */
export const Cleanup: AsyncDisposableStackConstructor = createRequire(import.meta.url)(
  "core-js-pure/actual/async-disposable-stack",
);
export type Cleanup = AsyncDisposableStack;

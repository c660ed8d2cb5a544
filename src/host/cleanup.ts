/** Undoes things in reverse order, all of them even if one fails. */
export class Cleanup implements AsyncDisposable {
  #steps: (() => unknown)[] = [];

  defer(step: () => unknown): void {
    this.#steps.push(step);
  }

  /** Hands the duty on, for a function that has succeeded in making something that outlives it. */
  move(): Cleanup {
    const heir = new Cleanup();
    heir.#steps = this.#steps.splice(0);
    return heir;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    const step = this.#steps.pop();
    if (!step) return;
    try {
      await step();
    } finally {
      await this[Symbol.asyncDispose]();
    }
  }
}

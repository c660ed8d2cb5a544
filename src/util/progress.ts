export interface Step {
  /** Says what the step is doing now. */
  update(activity: string): void;
  /** Says how the step came out. */
  conclude(outcome: string): void;
}

export interface Progress {
  step<Value>(name: string, work: (step: Step) => Promise<Value>): Promise<Value>;
  say(message: string): void;
}

/** What every long task needs: a way to report progress, and a way to be stopped. */
export interface Context {
  progress: Progress;
  signal: AbortSignal;
}

export const silentProgress: Progress = {
  step: (_name, work) => work({ update: () => {}, conclude: () => {} }),
  say: () => {},
};

import yoctoSpinner from "yocto-spinner";
import { painterFor } from "../report/text.ts";
import type { Progress, Step } from "../util/progress.ts";
import { visible } from "../util/text.ts";

/** Shows one step from its start to its end. */
interface Display {
  show(activity: string): void;
  finish(succeeded: boolean, summary: string): void;
}

const CLOCK_INTERVAL_MS = 250;

export function terminalProgress(stream: NodeJS.WriteStream): Progress {
  const paint = painterFor(stream);
  const isLive = stream.isTTY && process.env.TERM !== "dumb" && !("CI" in process.env);
  const spin = spinningDisplays(stream);
  return {
    say: (message) => stream.write(`${visible(message)}\n`),
    async step<Value>(name: string, work: (step: Step) => Promise<Value>): Promise<Value> {
      const started = performance.now();
      const elapsed = (digits: number): string =>
        paint(`(${((performance.now() - started) / 1000).toFixed(digits)} s)`, "dim");
      const display = isLive ? spin(visible(name), () => elapsed(0)) : plainDisplay(stream, visible(name));
      let outcome = "";
      let succeeded = false;
      try {
        const value = await work({
          update: (activity) => display.show(visible(activity)),
          conclude: (text) => {
            outcome = `: ${text.split("\n")[0]}`;
          },
        });
        succeeded = true;
        return value;
      } finally {
        display.finish(succeeded, `${visible(name + outcome)} ${elapsed(1)}`);
      }
    },
  };
}

/** Steps that overlap share one spinner, with a line each. */
function spinningDisplays(stream: NodeJS.WriteStream): (name: string, elapsed: () => string) => Display {
  // On a signal the spinner would exit the process before anything is cleaned up.
  const spinner = yoctoSpinner({ stream, handleSignals: false });
  const lines = new Set<() => string>();
  const currentText = (): string => [...lines].map((line) => line()).join("\n  ");
  return (name, elapsed) => {
    let detail = "";
    const line = (): string => `${name}${detail} ${elapsed()}`;
    lines.add(line);
    spinner.start(currentText());
    const clock = setInterval(() => {
      spinner.text = currentText();
    }, CLOCK_INTERVAL_MS);
    return {
      show(activity) {
        detail = `: ${activity}`;
      },
      finish(succeeded, summary) {
        clearInterval(clock);
        lines.delete(line);
        spinner[succeeded ? "success" : "error"](summary);
        if (lines.size > 0) spinner.start(currentText());
      },
    };
  };
}

function plainDisplay(stream: NodeJS.WriteStream, name: string): Display {
  stream.write(`start  ${name}\n`);
  return {
    show: () => {},
    finish: (succeeded, summary) => stream.write(`${succeeded ? "done  " : "failed"} ${summary}\n`),
  };
}

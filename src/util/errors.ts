/** The user's arguments or files are wrong. */
export class InputError extends Error {}

/** This machine cannot do the job, or the cluster failed. */
export class MachineError extends Error {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function requireWholeNumber(name: string, value: number, least: number, most: number): void {
  if (!Number.isInteger(value) || value < least || value > most)
    throw new InputError(`${name}: it must be a whole number from ${least} to ${most}`);
}

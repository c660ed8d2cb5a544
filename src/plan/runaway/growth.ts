import { z } from "zod";

/** A runaway's container in one pod. */
export const replicaSchema = z.object({
  id: z.string(),
  /** With one, that process grows. With several, it adds more of their present size. */
  processes: z.number(),
  /** What its limits let it add. */
  roomBytes: z.number(),
});

export type Replica = z.infer<typeof replicaSchema>;

/** Whether their limits let them take this much together. One that cannot take what is free cannot run away. */
export function canTake(replicas: readonly Replica[], bytes: number): boolean {
  return replicas.reduce((total, { roomBytes }) => total + roomBytes, 0) > bytes;
}

/** Replicas grow alike, each up to its limit. This is what those below it have added once all have taken `takenBytes`. */
export function growthOfEach(replicas: readonly Replica[], takenBytes: number): number {
  let growthBytes = takenBytes / replicas.length;
  for (let lastCount = replicas.length; ; ) {
    let [growingCount, leftBytes] = [0, takenBytes];
    for (const { roomBytes } of replicas) {
      if (roomBytes > growthBytes) growingCount += 1;
      else leftBytes -= roomBytes;
    }
    if (growingCount === 0) return Number.POSITIVE_INFINITY;
    if (growingCount >= lastCount) return Math.floor(growthBytes);
    [growthBytes, lastCount] = [leftBytes / growingCount, growingCount];
  }
}

/** What that adds to the replica's largest process. */
export function processGrowthOf({ processes, roomBytes }: Replica, growthBytes: number): number {
  return processes === 1 ? Math.min(roomBytes, growthBytes) : 0;
}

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

/**
 * Replicas grow alike until their limits stop them. This is what each of the others has added once they have taken
 * `takenBytes` together, or undefined if their limits do not let them take that much.
 */
export function growthOfEach(replicas: readonly Replica[], takenBytes: number): number | undefined {
  let growthBytes = takenBytes / replicas.length;
  for (let lastCount = replicas.length; ; ) {
    let [growingCount, leftBytes] = [0, takenBytes];
    for (const { roomBytes } of replicas) {
      if (roomBytes > growthBytes) growingCount += 1;
      else leftBytes -= roomBytes;
    }
    if (growingCount === 0) return undefined;
    if (growingCount >= lastCount) return Math.floor(growthBytes);
    [growthBytes, lastCount] = [leftBytes / growingCount, growingCount];
  }
}

/** What that adds to the replica's largest process. */
export function processGrowthOf({ processes, roomBytes }: Replica, growthBytes: number): number {
  return processes === 1 ? Math.min(roomBytes, growthBytes) : 0;
}

import { z } from "zod";
import { planSchema } from "../plan/plan.ts";

/** The node as it described itself. */
const nodeFactsSchema = z.object({
  capacityBytes: z.number(),
  kernel: z.string(),
  /** Both are null where the helper started the processes itself. */
  kubelet: z.string().nullable(),
  runtime: z.string().nullable(),
  platform: z.string(),
  bootId: z.string(),
  /** Of a node in a container, which shares its kernel. Its cgroup paths hold this id. */
  containerId: z.string().optional(),
  /** What that shared kernel has. */
  swapBytes: z.number().optional(),
});

export const SQUEEZE_ENDS = ["kill", "cap", "deadline", "unlimited", "crowded", "failure"] as const;

/** A `vm` node has no node controller, so it counts as NotReady once its lease is older than that controller's default. */
export const LEASE_SECONDS = 50;

export const RECORDED_EVENTS = [
  "growth",
  "skip",
  "eviction-starts",
  "eviction",
  "restart",
  "memory-pressure",
  "memory-pressure-ends",
  "not-ready",
] as const;

/** Its seconds count from the start of the growth. The kills are in the kernel's log. */
const liveEvidenceSchema = z.object({
  /** What the kernel's log showed as the time when the growth started. */
  kernelClockSeconds: z.number(),
  /** The pods' limit less their working set, as the kubelet computes it, and what their containers had reserved. */
  samples: z.array(
    z.object({
      seconds: z.number(),
      roomBytes: z.number(),
      reservedBytes: z.number(),
      /** Only on a node that can hang: what the whole node has left, the leak's size, and what the daemons have read again from the disk. */
      nodeRoomBytes: z.number().optional(),
      leakBytes: z.number().optional(),
      rereadBytes: z.number().optional(),
    }),
  ),
  events: z.array(
    z.object({
      seconds: z.number(),
      event: z.enum(RECORDED_EVENTS),
      container: z.string().optional(),
      pod: z.string().optional(),
      oomScoreAdj: z.number().optional(),
      bytes: z.number().optional(),
      skippedSeconds: z.number().optional(),
      message: z.string().optional(),
    }),
  ),
  longestStallSeconds: z.number(),
  /** Every grower died or stopped before the deadline, and the node had room again. */
  hasSettled: z.boolean(),
  /** What a node that can hang used outside pods as the leak started. */
  systemBytes: z.number().optional(),
  longestLeaseGapSeconds: z.number().optional(),
});
export type LiveEvidence = z.infer<typeof liveEvidenceSchema>;
export type RecordedEvent = LiveEvidence["events"][number];

/** `evidence.json`: all that one trial saw, but for the kernel's log. It holds no judgement. */
export const evidenceSchema = z.object({
  startedAt: z.string(),
  seconds: z.number(),
  /** It ordered the starts of pods and containers. */
  startSeed: z.number(),
  node: nodeFactsSchema,
  /** The name under which each process of a planned group ran. */
  processes: z.array(z.object({ name: z.string(), group: z.string() })),
  /** What the cluster gave each container before the helper touched it. */
  assignments: z.array(z.object({ container: z.string(), qos: z.string(), oomScoreAdj: z.number() })),
  /** Under `--formula kubelet`: the plan made from those values, before anything was loaded. */
  plan: planSchema.optional(),
  /** Each pod's memory as the kubelet measured it before the pressure. */
  workingSets: z.array(z.object({ pod: z.string(), bytes: z.number() })),
  /** The kubelet's own events, in its order. */
  evictions: z.array(z.object({ pod: z.string(), message: z.string() })),
  /** Why the filler stopped, each time that it ran. */
  squeezes: z.array(z.enum(SQUEEZE_ENDS)),
  statuses: z.array(
    z.object({
      container: z.string(),
      state: z.enum(["running", "waiting", "terminated"]),
      reason: z.string().nullable(),
      exitCode: z.number().nullable(),
    }),
  ),
  live: liveEvidenceSchema.optional(),
  /** Why the reserved memory was released in mid-trial. Such a trial is invalid, whatever the kernel reported. */
  lostReservation: z.string().optional(),
  /** What cut the protocol short, if anything did. */
  failure: z.string().nullable(),
});

export type Evidence = z.infer<typeof evidenceSchema> & { kernelLog: string };
export type NodeFacts = Evidence["node"];
export type Assignment = Evidence["assignments"][number];
export type WorkingSet = Evidence["workingSets"][number];
export type Eviction = Evidence["evictions"][number];
export type SqueezeEnd = Evidence["squeezes"][number];
export type ContainerStatus = Evidence["statuses"][number];

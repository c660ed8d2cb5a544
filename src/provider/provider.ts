import type { Readable, Writable } from "node:stream";
import type { KubeConfig } from "@kubernetes/client-node";
import type { Capabilities } from "../plan/capabilities.ts";
import type { Plan } from "../plan/plan.ts";
import type { Context } from "../util/progress.ts";

/** One thing that `doctor` looked at. Only a fault has a remedy. */
export interface HealthCheck {
  subject: string;
  state: string;
  remedy?: string;
}

/** What the user asks a cluster's nodes to run. */
export interface SoftwareOptions {
  /** Versions, or paths of builds. */
  kernel?: string[];
  /** Minor versions. */
  kubernetes?: string[];
  /** A folder with `kubelet` and `kube-apiserver`. */
  kubernetesBin?: string;
  /** For both. */
  featureGates?: Record<string, boolean>;
}

/** Plans that need the same node. */
export type NodePlans = [Plan, ...Plan[]];

/** Of one node. */
export interface Cost {
  /** An upper bound. */
  hostBytes: number;
  startSeconds: number;
  trialSeconds(plan: Plan): number;
  /** Whether a new node starts faster than this one would remove the plan's pods. */
  needsNewNodeAfter?(plan: Plan): boolean;
}

/** A way to get nodes. Trials see only the `TestNode`, so they are the same everywhere. Disposing of it removes what its nodes shared. */
export interface Provider extends AsyncDisposable {
  readonly name: string;
  /** Of its cluster file. */
  readonly fingerprint: string;
  /** How many nodes the host's cores can run at once. */
  readonly mostNodes: number;
  /** Whether it can start a node that pages its programs from a disk. */
  readonly canHang?: boolean;
  /** Looks, and changes nothing. */
  diagnose(signal: AbortSignal): Promise<HealthCheck[]>;
  /** Installs and builds all that is missing. Only this may need root. */
  setUp(context: Context): Promise<void>;
  /** What plans for this cluster must go by, on each kernel that was chosen. It creates no node. */
  survey(context: Context): Promise<[Capabilities, ...Capabilities[]]>;
  estimate(plans: NodePlans): Cost;
  /** What the machine that runs the nodes has to spare. */
  availableBytes(context: Context): Promise<number>;
  /** Starts one node for these plans. If it fails, nothing is left once the provider is disposed of. */
  start(plans: NodePlans, context: Context): Promise<TestNode>;
}

/** The standard streams of a program in the node, and a signal that aborts when it ends. */
export interface ProgramStreams {
  input: Writable;
  output: Readable;
  signal: AbortSignal;
}

/** A node in a container, on somebody else's kernel. */
export interface NodeContainer {
  id: string;
  /** Of `stress reserve`, which runs beside the node. Absent if the engine cannot reserve. */
  reserver?: ProgramStreams;
}

/** Disposing of it removes all that was made for this node alone. */
interface CommonNode extends AsyncDisposable {
  /** How the node is run, for the record. */
  readonly platform: string;
  /** The most that its pods can really touch. */
  readonly realMemoryBytes: number;
  /** Absent for a guest, which has a kernel of its own. */
  readonly container?: NodeContainer;
  /** Aborts when the run is stopped, or with the cause when the node dies. */
  readonly signal: AbortSignal;
  /** The ends of the logs that explain a failure. */
  logTail(): Promise<string>;
  /** It died or froze, so nothing of it may serve the next node. */
  markLost?(): void;
}

export interface KubernetesNode extends CommonNode {
  readonly name: string;
  readonly kubeConfig: KubeConfig;
  readonly stressImage: string;
  /** Only a node that can hang has these. Its helper is on a serial port, which works without the kubelet. */
  readonly paging?: { helper: ProgramStreams; throttleDisk(): void };
}

/** A guest with no Kubernetes, in which `stress serve` and `stress reserve` already run. */
export interface KernelNode extends CommonNode {
  readonly helper: ProgramStreams;
  readonly reserver: ProgramStreams;
}

export type TestNode = KubernetesNode | KernelNode;

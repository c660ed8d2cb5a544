import { existsSync } from "node:fs";
import { Diagnostics } from "../../input/diagnostics.ts";
import { chooseFormulas } from "../../kubernetes/formulas/index.ts";
import { chooseKubernetesVersion } from "../../kubernetes/kubelet-version.ts";
import type { ClusterState } from "../../manifests/cluster-state.ts";
import { parseSelector } from "../../manifests/labels.ts";
import type { RunOutcome } from "../../run/run.ts";
import { InputError, requireWholeNumber } from "../../util/errors.ts";
import { groupBy } from "../../util/group-by.ts";
import { sum } from "../../util/numbers.ts";
import type { Context } from "../../util/progress.ts";
import { formatBytes } from "../../util/quantity.ts";
import { suggest } from "../../util/spelling.ts";
import { workloadsOfCluster } from "../../workload/cluster-workloads.ts";
import { holdAgainstBaseline, openBaseline } from "./against-baseline.ts";
import { auditCluster } from "./audit-cluster.ts";
import type { AuditNode, Selector } from "./audit-node.ts";
import type { AuditResult } from "./audit-result.ts";
import { compareFormulas } from "./compare-formulas.ts";
import { listTemplates } from "./patch.ts";
import { type InputOptions, readAuditInput } from "./read-input.ts";
import { findQosFalls, findRegressions, regressionKeyOf } from "./regressions.ts";
import { groupReservations } from "./reservations.ts";
import { requireEmptyFolder, writePatches } from "./write-patches.ts";

export interface AuditOptions extends InputOptions {
  formula?: string[];
  protect?: string[];
  node?: string;
  nodeMemory?: number;
  kubernetes?: string;
  writePatches?: string;
  baseline?: string;
  updateBaseline?: boolean;
  /** For how many owners. */
  confirm?: boolean | number;
  cluster?: string;
  jobs?: number;
  /** For the reports, and with `confirm` the run folder. */
  out?: string;
}

const DEFAULT_PROTECTION =
  "pods with a priority above 0, and containers whose memory limit equals their request, unless their priority is negative";
const DEFAULT_CONFIRMATIONS = 3;
const MOST_CONFIRMATIONS = 100;

export async function runAudit(
  options: AuditOptions,
  context: Context,
): Promise<{ result: AuditResult; outcome?: RunOutcome }> {
  const { protect = [], node, nodeMemory, confirm = false } = options;
  requireSoundOptions(options);
  const formulas = chooseFormulas(options.formula?.length ? options.formula : ["legacy"]);
  const following = formulas.find(({ followsUsage }) => followsUsage);
  if (following)
    throw new InputError(
      `--formula ${following.name}: audit judges the fixed values that a kubelet sets. To try a formula with U, use oomlab hunt --manifests`,
    );
  const kubernetesVersion = chooseKubernetesVersion(options.kubernetes);
  const selectors = protect.map((text) => parseSelector(text, "--protect"));
  const baseline =
    options.baseline === undefined ? undefined : await openBaseline(options.baseline, options.updateBaseline ?? false);
  if (options.writePatches !== undefined) await requireEmptyFolder(options.writePatches);

  const diagnostics = new Diagnostics(context.progress.say);
  // A patch, like a template, bears on every node that runs its owner.
  const needsAllNodes = options.writePatches !== undefined || Boolean(options.manifests?.length);
  if (node !== undefined && !needsAllNodes)
    diagnostics.note(`Only ${node} is read, so fixes are checked and counted there alone`);
  const { source, state } = await readAuditInput(
    { ...options, node: needsAllNodes ? undefined : node },
    diagnostics,
    context,
  );
  if (diagnostics.mistakeCount === 0) requireMatches(state, protect, selectors);
  const workloads = workloadsOfCluster(state, { nodeMemory, kubernetesVersion }, diagnostics);
  const cluster = await auditCluster(
    workloads,
    formulas,
    { selectors, templates: listTemplates(state.sources), autoscaled: state.autoscaled },
    context,
  );
  const isShown = (name: string): boolean => node === undefined || name === node;
  const nodes = cluster.nodes.filter(({ name }) => isShown(name));
  if (nodes.length === 0)
    throw new InputError(
      `--node: there is no Linux node ${node}${suggest(
        node ?? "",
        cluster.nodes.map(({ name }) => name),
      )}`,
    );
  const found = cluster.found.filter(({ finding }) => isShown(finding.node));
  const underFirst = found.filter(({ finding }) => finding.formula === formulas[0]?.name);

  const judgements = cluster.judgements.filter((one) => isShown(one.node.name));
  const knownRisks = new Set(
    baseline?.entries.findings.flatMap(({ formula, ownerContainer }) =>
      formula === formulas[0]?.name ? ownerContainer : [],
    ),
  );
  const regressions = [
    ...findQosFalls(
      state.sources.filter(({ identity }) => isShown(identity.nodeName ?? node ?? "")),
      selectors,
    ),
    ...judgements
      .filter(({ judged }) => judged?.formula === formulas[0])
      .flatMap((one) => findRegressions(one, (id) => knownRisks.has(id))),
  ];

  const { confirmations, outcome } = confirm
    ? await (await import("./confirm.ts")).confirmFindings(
        underFirst,
        confirm === true ? DEFAULT_CONFIRMATIONS : confirm,
        options,
        context,
      )
    : {};
  const described = nodes.map((one) => one.described);
  const filesDescribeNodes = (options.context ?? options.kubeconfig ?? nodeMemory) === undefined;
  const judged = {
    source,
    usageSources: state.usage.files.flatMap(({ file, sources }) => sources ?? file),
    assumptions: listAssumptions(options, nodes),
    formulas: formulas.map(({ name }) => name),
    protects: protect.length > 0 ? `pods with ${protect.join(" or ")}` : DEFAULT_PROTECTION,
    nodes: described,
    reservations: groupReservations(described, filesDescribeNodes ? (options.manifests ?? []) : []),
    protected: judgements.flatMap(({ containers }) => containers),
    findings: found.map(({ finding }) => Object.assign(finding, confirmations?.get(finding))),
    regressions: [...groupBy(regressions, regressionKeyOf).values()].map(([first]) => first),
    unjudged: judgements.flatMap(({ unjudged }) => unjudged),
  };
  const result: AuditResult = {
    ...judged,
    comparisons: compareFormulas(judged),
    ...(options.writePatches !== undefined && {
      patches: await writePatches(
        options.writePatches,
        underFirst.map(({ finding }) => finding),
      ),
    }),
    ...(outcome && { run: outcome.result }),
  };
  if (!baseline) return { result, outcome };
  return {
    result: await holdAgainstBaseline(result, baseline, { sources: state.sources, isWhole: node === undefined }),
    outcome,
  };
}

function listAssumptions(
  { usage = [], processes, nodeMemory, kubernetes }: AuditOptions,
  nodes: readonly AuditNode[],
): string[] {
  const typed = usage.filter((value) => /^[^=]+=/.test(value) && !existsSync(value));
  const containers = nodes.flatMap((node) => node.containers);
  const compared = sum(nodes.map(({ described }) => described.oomScores?.compared ?? 0));
  return [
    processes !== undefined &&
      `--processes ${processes} was given, not measured. It applies to each container that has no measured count.`,
    typed.length > 0 && `These values of --usage were given, not measured: ${typed.join(" ")}.`,
    nodeMemory !== undefined &&
      `--node-memory ${formatBytes(nodeMemory)} was given in place of each Node's own memory.`,
    kubernetes !== undefined && `--kubernetes ${kubernetes} was given in place of each Node's own version.`,
    containers.some(({ usual, peak }) => usual !== peak) &&
      "Each container is judged at its peak, beside the other containers at their medians.",
    containers.some(({ shape }) => shape) &&
      "A container in a process table grows in its largest process if that process holds over 80% of its memory. Otherwise the container adds workers.",
    containers.some(({ shape }) => !shape) &&
      "A container with one process grows in that process. A container with four or more processes grows by adding workers of their average size.",
    compared > 0 &&
      `The model gave the kernel's own oom_score for ${compared - sum(nodes.map(({ described }) => described.oomScores?.differing ?? 0))} of ${compared} processes.`,
    containers.some(({ source, shape }) => !source.showsResizes && !shape) &&
      "In-place resizes could not be seen, because the Pods have no managedFields. Dump them with kubectl get --show-managed-fields.",
  ].filter((sentence) => sentence !== false);
}

function requireSoundOptions({ confirm = false, cluster, jobs, baseline, updateBaseline, node }: AuditOptions): void {
  if (typeof confirm === "number") requireWholeNumber("--confirm", confirm, 1, MOST_CONFIRMATIONS);
  if (!confirm && (cluster ?? jobs) !== undefined)
    throw new InputError("--cluster and --jobs need --confirm. To choose the cluster to audit, give --context");
  if (updateBaseline && baseline === undefined) throw new InputError("--update-baseline needs --baseline FILE");
  if (updateBaseline && node !== undefined)
    throw new InputError("--update-baseline with --node would drop the other nodes' findings");
}

/** A misspelt selector would otherwise protect nothing, and pass. */
function requireMatches({ sources }: ClusterState, texts: readonly string[], selectors: readonly Selector[]): void {
  const unmatched = texts.find(
    (_, index) => !sources.some(({ labels, phase = "Running" }) => phase === "Running" && selectors[index]?.(labels)),
  );
  if (unmatched !== undefined) throw new InputError(`--protect: no running pod matches ${unmatched}`);
}

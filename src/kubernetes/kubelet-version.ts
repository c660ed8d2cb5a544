import { InputError } from "../util/errors.ts";
import type { Pod } from "./pod.ts";

/** What differs between kubelets, at their default feature gates. */
export interface KubeletFeatures {
  /** A native sidecar gets no higher an `oom_score_adj` than its pod's regular containers. */
  capsSidecars: boolean;
  hasPodLevelResources: boolean;
  /** It sets `memory.oom.group` on each container. */
  hasGroupKill: boolean;
}

/** The minor versions whose `oom_score_adj` values were compared with a real kubelet's. */
export const OLDEST_CHECKED_MINOR = 29;
export const NEWEST_CHECKED_MINOR = 34;
/** The first with `singleProcessOOMKill`. */
export const SINGLE_PROCESS_KILL_MINOR = 32;

export function featuresOfMinor(minor: number): KubeletFeatures {
  return { capsSidecars: minor >= 32, hasPodLevelResources: minor >= 34, hasGroupKill: minor >= 28 };
}

export const CURRENT_KUBELET = featuresOfMinor(Number.POSITIVE_INFINITY);

/** Returns 31 for `v1.31.4-eks-2d5f260`. A build with no tag calls itself v0.0.0, which gives undefined. */
export function minorOf(version: string): number | undefined {
  const minor = /^v?1\.(\d+)/.exec(version)?.[1];
  return minor === undefined ? undefined : Number(minor);
}

export function featuresOf(version: string | undefined): KubeletFeatures {
  return featuresOfMinor(minorOf(version ?? "") ?? Number.POSITIVE_INFINITY);
}

/** The pod without the fields that such a kubelet ignores. */
export function asSeenBy({ hasPodLevelResources }: KubeletFeatures, pod: Pod): Pod {
  const { resources: _, ...withoutPodLevel } = pod;
  return hasPodLevelResources ? pod : withoutPodLevel;
}

/** Reads `--kubernetes` values, and returns each once, as `1.31`. */
export function chooseKubernetesVersions(choices: readonly string[] = []): string[] {
  const versions = choices.map((choice) => {
    const minor = Number(/^v?1\.(\d+)$/.exec(choice)?.[1]);
    if (minor >= OLDEST_CHECKED_MINOR) return `1.${minor}`;
    throw new InputError(`--kubernetes takes a minor version, 1.${OLDEST_CHECKED_MINOR} or later, not "${choice}"`);
  });
  return [...new Set(versions)];
}

/** For a command that takes `--kubernetes` only once. */
export function chooseKubernetesVersion(choice: string | undefined): string | undefined {
  return choice === undefined ? undefined : chooseKubernetesVersions([choice])[0];
}

const PODS_SEGMENT = /^(.*?\/[^/]*kubepods(?:\.slice)?)(\/|$)/;

/** The cgroup that holds all of a node's pods, if this path lies in it. It has one name under each cgroup driver. */
export function podsCgroupOf(path: string): string | undefined {
  return PODS_SEGMENT.exec(path)?.[1];
}

/** Whose limit a cgroup's is: that of all pods, of one pod or container, or of something else. */
export function cgroupLevel(path: string): "pods" | "container" | "other" {
  const pods = podsCgroupOf(path);
  if (pods === undefined) return "other";
  return /pod[0-9a-f]{8}/.test(path.slice(pods.length)) ? "container" : "pods";
}

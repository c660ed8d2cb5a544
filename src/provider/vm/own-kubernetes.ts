import { constants, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { isAccessible } from "../../host/programs.ts";
import { InputError } from "../../util/errors.ts";

/** Returns the folder's absolute path. */
export function requireKubernetesBin(directory: string): string {
  const isProgram = (path: string): boolean => isAccessible(path, constants.X_OK) && statSync(path).isFile();
  const missing = ["kubelet", "kube-apiserver"].filter((name) => !isProgram(join(directory, name)));
  if (missing.length > 0)
    throw new InputError(`--kubernetes-bin: ${directory} has no executable ${missing.join(" or ")}`);
  return resolve(directory);
}

const RUNTIME_COMPLAINT =
  /CRI v1\w* (runtime|image) API|unknown (service|method) .*(runtime\.v1|RuntimeConfig)|RuntimeConfig.*(not|un)implemented|docker\.sock|unsupported CRI runtime/i;

/** Names the cause where a kubelet's log shows that it and the guest's runtime have no interface in common. */
export function findRuntimeMismatch(log: string): string | undefined {
  return RUNTIME_COMPLAINT.test(log) ? "this kubelet cannot work with the guest's containerd 1.7" : undefined;
}

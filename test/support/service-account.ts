import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { AuthorizationV1Api, CoreV1Api, RbacAuthorizationV1Api } from "@kubernetes/client-node";
import { parse } from "yaml";
import { waitFor } from "../../src/host/wait.ts";
import { temporaryFile } from "./cli.ts";
import { quietContext } from "./live-node.ts";

const NAMESPACE = "default";
const GROUP = "rbac.authorization.k8s.io";

/** A kubeconfig for the admin's cluster, with one context, `audit`. The file lasts until the end of the test. */
export function writeTokenKubeconfig(admin, token) {
  const { clusters } = JSON.parse(admin.exportConfig());
  const config = {
    apiVersion: "v1",
    kind: "Config",
    clusters,
    users: [{ name: "audit", user: { token } }],
    contexts: [{ name: "audit", context: { cluster: admin.getCurrentCluster().name, user: "audit" } }],
    "current-context": "audit",
  };
  return temporaryFile("kubeconfig", JSON.stringify(config));
}

/** A new service account, bound to the ClusterRole in `roleFile` or with none to nothing. `admin` is a KubeConfig. */
export async function makeServiceAccount(admin, roleFile) {
  const core = admin.makeApiClient(CoreV1Api);
  const name = `audit-${randomUUID().slice(0, 8)}`;
  const username = `system:serviceaccount:${NAMESPACE}:${name}`;
  await core.createNamespacedServiceAccount({ namespace: NAMESPACE, body: { metadata: { name } } });
  if (roleFile) await bindRole(admin, parse(readFileSync(roleFile, "utf8")), name, username);
  const { status } = await core.createNamespacedServiceAccountToken({
    namespace: NAMESPACE,
    name,
    body: { spec: { audiences: [], expirationSeconds: 3600 } },
  });
  const { token } = status;
  return { username, token, kubeconfig: writeTokenKubeconfig(admin, token) };
}

async function bindRole(admin, role, name, username) {
  const rbac = admin.makeApiClient(RbacAuthorizationV1Api);
  await rbac.createClusterRole({ body: role }).catch((error) => {
    if (error.code !== 409) throw error;
  });
  await rbac.createClusterRoleBinding({
    body: {
      metadata: { name },
      roleRef: { apiGroup: GROUP, kind: "ClusterRole", name: role.metadata.name },
      subjects: [{ kind: "ServiceAccount", namespace: NAMESPACE, name }],
    },
  });
  const [{ apiGroups, resources, verbs }] = role.rules;
  const spec = { user: username, resourceAttributes: { group: apiGroups[0], resource: resources[0], verb: verbs[0] } };
  await waitFor("the binding to take effect", { seconds: 30, signal: quietContext.signal }, async () => {
    return (await admin.makeApiClient(AuthorizationV1Api).createSubjectAccessReview({ body: { spec } })).status.allowed;
  });
}

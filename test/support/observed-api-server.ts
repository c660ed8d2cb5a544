import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { ensureBuilt } from "../../src/host/cache.ts";
import { LOOPBACK } from "../../src/host/ports.ts";
import { kubernetesPrograms } from "../../src/provider/vm/kubernetes-programs.ts";
import { quietContext } from "./live-node.ts";

/**
 * A folder for `--kubernetes-bin` whose API server keeps an audit log, and can proxy to a guest's kubelet. It refuses
 * to proxy to loopback, so it asks for the guest's own address, through a tunnel on a socket that leads to loopback.
 */
export async function makeObservedApiServer(directory, cleanup) {
  const programs = await ensureBuilt(kubernetesPrograms(), quietContext);
  const at = (name) => join(directory, name);
  const tunnel = createServer().on("connect", ({ url }, client) => {
    const kubelet = connect(Number(url.split(":").at(-1)), LOOPBACK, () => {
      client.write("HTTP/1.1 200 OK\r\n\r\n");
      client.pipe(kubelet).pipe(client);
    });
    for (const socket of [client, kubelet]) socket.on("error", () => [client, kubelet].map((one) => one.destroy()));
  });
  tunnel.listen(at("tunnel"));
  cleanup.defer(() => void tunnel.close());

  const connection = { proxyProtocol: "HTTPConnect", transport: { uds: { udsName: at("tunnel") } } };
  const files = {
    "egress.json": {
      apiVersion: "apiserver.k8s.io/v1beta1",
      kind: "EgressSelectorConfiguration",
      egressSelections: [{ name: "cluster", connection }],
    },
    "policy.json": { apiVersion: "audit.k8s.io/v1", kind: "Policy", rules: [{ level: "Metadata" }] },
  };
  for (const [name, content] of Object.entries(files)) writeFileSync(at(name), JSON.stringify(content));
  const script = `#!/bin/sh
for word; do
  shift
  case $word in --kubelet-preferred-address-types=* | --kubelet-certificate-authority=*) ;; *) set -- "$@" "$word" ;; esac
done
exec '${join(programs, "kube-apiserver")}' "$@" --kubelet-preferred-address-types=InternalIP \\
  --egress-selector-config-file='${at("egress.json")}' --audit-policy-file='${at("policy.json")}' --audit-log-path='${at("audit.log")}'
`;
  mkdirSync(at("bin"));
  writeFileSync(at("bin/kube-apiserver"), script, { mode: 0o755 });
  symlinkSync(join(programs, "kubelet"), at("bin/kubelet"));
  return { kubernetesBin: at("bin"), auditLog: at("audit.log") };
}

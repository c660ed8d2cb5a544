import { writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import type { Cleanup } from "../../host/cleanup.ts";
import { LOOPBACK } from "../../host/ports.ts";
import { Daemon, type DaemonFolders } from "../guest/daemon.ts";
import type { Credentials } from "./credentials.ts";

export interface ControlPlaneOptions {
  folders: DaemonFolders;
  etcd: string;
  apiServer: string;
  featureGates: Record<string, boolean>;
  credentials: Credentials;
  port: number;
}

/** Sockets in the node's private folder. etcd insists on names that look like HOST:PORT. */
const ETCD_CLIENT_SOCKET = "unix://etcd:2379";
const ETCD_PEER_SOCKET = "unix://etcd:2380";

export function gateWords(featureGates: Record<string, boolean>): string[] {
  return Object.entries(featureGates).map(([gate, isOn]) => `${gate}=${isOn}`);
}

/** Starts etcd and the API server on the host, at native speed and out of the OOM's way. */
export async function startControlPlane(options: ControlPlaneOptions, cleanup: Cleanup): Promise<Daemon[]> {
  const { folders, etcd, apiServer, featureGates, credentials, port } = options;
  await writeFile(join(folders.directory, "authority.crt"), credentials.authority);
  await writeFile(join(folders.directory, "api-server.crt"), credentials.apiServer.certificate);
  await writeFile(join(folders.directory, "api-server.key"), credentials.apiServer.key, { mode: 0o600 });

  const start = (program: string, flags: Record<string, string | number | boolean>): Daemon => {
    const words = Object.entries(flags).map(([flag, value]) => `--${flag}=${value}`);
    const daemon = new Daemon(basename(program), [program, ...words], folders);
    cleanup.defer(() => daemon.stop());
    return daemon;
  };
  return [
    start(etcd, {
      "data-dir": "etcd-data",
      "listen-client-urls": ETCD_CLIENT_SOCKET,
      "advertise-client-urls": ETCD_CLIENT_SOCKET,
      "listen-peer-urls": ETCD_PEER_SOCKET,
      "initial-advertise-peer-urls": ETCD_PEER_SOCKET,
      "initial-cluster": `default=${ETCD_PEER_SOCKET}`,
      "unsafe-no-fsync": true,
    }),
    start(apiServer, {
      "feature-gates": gateWords(featureGates).join(","),
      "etcd-servers": ETCD_CLIENT_SOCKET,
      "bind-address": LOOPBACK,
      "advertise-address": LOOPBACK,
      "secure-port": port,
      "tls-cert-file": "api-server.crt",
      "tls-private-key-file": "api-server.key",
      "client-ca-file": "authority.crt",
      "anonymous-auth": false,
      "authorization-mode": "Node,RBAC",
      "kubelet-certificate-authority": "authority.crt",
      "kubelet-client-certificate": "api-server.crt",
      "kubelet-client-key": "api-server.key",
      "kubelet-preferred-address-types": "Hostname",
      "service-account-issuer": "oomlab",
      "service-account-key-file": "api-server.crt",
      "service-account-signing-key-file": "api-server.key",
      "service-cluster-ip-range": "10.96.0.0/24",
      "allow-privileged": true,
      // Both wait for controllers, and none run here.
      "disable-admission-plugins": "ServiceAccount,TaintNodesByCondition",
      "endpoint-reconciler-type": "none",
      "enable-priority-and-fairness": false,
    }),
  ];
}

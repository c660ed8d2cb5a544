import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";

export interface Identity {
  certificate: string;
  key: string;
}

/** Made for one node and trusted by nothing else. The authority's key is never written down. */
export interface Credentials {
  authority: string;
  admin: Identity;
  apiServer: Identity;
  kubelet: Identity;
}

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 24 * 3600 * 1000;

export async function makeCredentials(nodeName: string, addresses: string[]): Promise<Credentials> {
  const makeKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const common = {
    signingAlgorithm: ALGORITHM,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 30 * DAY_MS),
  };
  const authorityKeys = await makeKeys();
  const authority = await x509.X509CertificateGenerator.createSelfSigned({
    ...common,
    name: "CN=oomlab",
    keys: authorityKeys,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const issue = async (subject: string): Promise<Identity> => {
    const keys = await makeKeys();
    const certificate = await x509.X509CertificateGenerator.create({
      ...common,
      subject,
      issuer: authority.subject,
      publicKey: keys.publicKey,
      signingKey: authorityKeys.privateKey,
      extensions: [
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth, x509.ExtendedKeyUsage.clientAuth]),
        new x509.SubjectAlternativeNameExtension(addresses.map((value) => ({ type: "ip", value }))),
      ],
    });
    const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
    return { certificate: certificate.toString("pem"), key };
  };
  return {
    authority: authority.toString("pem"),
    admin: await issue("O=system:masters, CN=oomlab"),
    apiServer: await issue("CN=kube-apiserver"),
    kubelet: await issue(`O=system:nodes, CN=system:node:${nodeName}`),
  };
}

export function kubeconfigText(server: string, authority: string, { certificate, key }: Identity): string {
  const base64 = (text: string): string => Buffer.from(text).toString("base64");
  return JSON.stringify({
    apiVersion: "v1",
    kind: "Config",
    clusters: [{ name: "oomlab", cluster: { server, "certificate-authority-data": base64(authority) } }],
    users: [
      { name: "oomlab", user: { "client-certificate-data": base64(certificate), "client-key-data": base64(key) } },
    ],
    contexts: [{ name: "oomlab", context: { cluster: "oomlab", user: "oomlab" } }],
    "current-context": "oomlab",
  });
}

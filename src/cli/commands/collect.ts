import { readCollectScript } from "../../manifests/usage/collect-script.ts";
import { type OutputOptions, print } from "../output.ts";

export function collect(options: OutputOptions): void {
  print({ script: readCollectScript() }, ({ script }) => script, options);
}

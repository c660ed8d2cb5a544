import { InputError } from "../../util/errors.ts";

/** A wrong URL is never quoted, since it may hold a password. */
export function parseServerUrl(text: string, place: string, protocols = ["http:", "https:"]): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !protocols.includes(url.protocol))
    throw new InputError(
      `${place}: it must be a URL that starts with ${protocols.map((one) => `${one}//`).join(" or ")}`,
    );
  // A / or ? in a password ends the host early, and the rest of the password would be shown as a path.
  if (`${url.pathname}${url.search}${url.hash}`.includes("@"))
    throw new InputError(`${place}: it has an @ after the host. Percent-encode the password, and any other @ as %40`);
  return url;
}

/** Without the user, the password and the query string. */
export function describeUrl({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/+$/, "");
}

export function basicAuthorization(userAndPassword: string): string {
  return `Basic ${Buffer.from(userAndPassword).toString("base64")}`;
}

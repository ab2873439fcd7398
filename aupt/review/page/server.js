// Requests to `aupt review`. The paths are relative, since the page's own holds the secret.

const STOPPED =
  "aupt review has stopped. Start it again with the same command, and open its new link.";

export class ServerError extends Error {
  /** The status is 0 if the server did not answer. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(path, options) {
  const response = await fetch(path, options).catch(() => null);
  // After a restart, the secret is another.
  if (!response || response.status === 403) throw new ServerError(STOPPED, 0);
  if (response.ok) return response;
  const isJson = response.headers.get("Content-Type")?.startsWith("application/json");
  const message = isJson ? (await response.json()).error : await response.text();
  throw new ServerError(message, response.status);
}

export const getJson = async (path) => (await request(path)).json();

export const getBytes = async (path) => (await request(path)).arrayBuffer();

export async function post(path, body = "{}") {
  const headers = { "Content-Type": "application/json" };
  return (await request(path, { method: "POST", headers, body })).json();
}

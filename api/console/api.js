// The node's HTTP API.

const patienceMs = 8000;

// Eight of the longest names, percent-encoded, stay within the node's limit on headers.
const namesPerRequest = 8;

// status is 0 when no answer came.
export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

const tagPath = (name) => `admin/tags/${encodeURIComponent(name)}`;

export class API {
  #authorization;

  constructor(token) {
    // fetch sends each character of a header as one byte, and the node compares UTF-8.
    this.#authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  }

  status = () => this.#call("GET", "admin/status");
  workers = () => this.#call("GET", "admin/workers");
  tags = (query) => this.#call("GET", `admin/tags?${new URLSearchParams(query)}`);
  addTag = (fields) => this.#call("POST", "admin/tags", fields);
  changeTag = (name, fields) => this.#call("PATCH", tagPath(name), fields);
  removeTag = (name) => this.#call("DELETE", tagPath(name));
  decodeSnowflake = (id) => this.#call("GET", `snowflake/decode/${encodeURIComponent(id)}`);
  decodeFormatted = (name, id) => this.#call("GET", `${tagPath(name)}/decode/${encodeURIComponent(id)}`);

  async buffersOf(names) {
    const requests = [];
    for (let i = 0; i < names.length; i += namesPerRequest) {
      const query = new URLSearchParams(names.slice(i, i + namesPerRequest).map((name) => ["tag", name]));
      requests.push(this.#call("GET", `admin/status?${query}`));
    }
    return (await Promise.all(requests)).flatMap((status) => status.tags);
  }

  async #call(method, path, body) {
    const response = await fetch(`../api/${path}`, {
      method,
      headers: { Authorization: this.#authorization, ...(body && { "Content-Type": "application/json" }) },
      body: JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(patienceMs),
    }).catch(() => {
      throw new Refusal(0, "The node does not answer.");
    });
    if (response.status === 204) return null;

    // A proxy's error page is not JSON.
    const answer = await response.json().catch(() => null);
    if (response.ok && answer) return answer;
    throw new Refusal(response.status, answer?.detail ?? `Something other than Frond answered, with status ${response.status}.`);
  }
}

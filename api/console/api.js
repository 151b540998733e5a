// The node's HTTP API.

const patienceMs = 15000;
// The status waits for no store, so a node that is this slow with it is not serving.
const statusPatienceMs = 4000;

// A browser opens six connections to a node, and the status needs one of them.
const requestsAtOnce = 3;

// Eight of the longest names, percent-encoded, stay within the node's limit on headers.
const namesPerRequest = 8;

// status is 0 when no answer came. field is the API's name of the field at fault, if one is.
export class Refusal extends Error {
  constructor(status, detail, field) {
    super(detail);
    this.status = status;
    this.field = field;
  }
}

function unlessMissing(refusal) {
  if (refusal.status !== 404) throw refusal;
}

const tagPath = (name) => `admin/tags/${encodeURIComponent(name)}`;

export class API {
  #authorization;

  constructor(token) {
    // fetch sends each character of a header as one byte, and the node compares UTF-8.
    this.#authorization = `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`;
  }

  status = () => this.#call("GET", "admin/status", undefined, statusPatienceMs);
  workers = () => this.#call("GET", "admin/workers");
  tags = (query) => this.#call("GET", `admin/tags?${new URLSearchParams(query)}`);
  addTag = (fields) => this.#call("POST", "admin/tags", fields);
  changeTag = (name, fields, confirm) => this.#call("PATCH", `${tagPath(name)}?confirm=${confirm}`, fields);
  removedTag = (name) => this.#call("GET", `admin/removed/${encodeURIComponent(name)}`).catch(unlessMissing);
  sample = (fields) => this.#call("POST", "admin/sample", fields);
  removeTag = (name) => this.#call("DELETE", tagPath(name));
  decodeSnowflake = (id) => this.#call("GET", `snowflake/decode/${encodeURIComponent(id)}`);
  decodeFormatted = (name, id) => this.#call("GET", `${tagPath(name)}/decode/${encodeURIComponent(id)}`);
  findFormatted = (id) => this.#call("GET", `admin/decode?${new URLSearchParams({ id })}`);

  // Leaves out a name that is no longer a tag.
  async tagsNamed(names) {
    const tags = [];
    for (let i = 0; i < names.length; i += requestsAtOnce) {
      const some = names.slice(i, i + requestsAtOnce);
      tags.push(...await Promise.all(some.map((name) => this.#call("GET", tagPath(name)).catch(unlessMissing))));
    }
    return tags.filter(Boolean);
  }

  async buffersOf(names) {
    const requests = [];
    for (let i = 0; i < names.length; i += namesPerRequest) {
      const query = new URLSearchParams(names.slice(i, i + namesPerRequest).map((name) => ["tag", name]));
      requests.push(this.#call("GET", `admin/status?${query}`));
    }
    return (await Promise.all(requests)).flatMap((status) => status.tags);
  }

  async #call(method, path, body, waitMs = patienceMs) {
    const response = await fetch(`../api/${path}`, {
      method,
      headers: { Authorization: this.#authorization, ...(body && { "Content-Type": "application/json" }) },
      body: JSON.stringify(body),
      cache: "no-store",
      signal: AbortSignal.timeout(waitMs),
    }).catch(() => {
      throw new Refusal(0, "The node does not answer.");
    });
    if (response.status === 204) return null;

    // A proxy's error page is not JSON.
    const answer = await response.json().catch(() => null);
    if (response.ok && answer) return answer;
    throw new Refusal(response.status, answer?.detail ?? `Something other than Frond answered, with status ${response.status}.`, answer?.field);
  }
}

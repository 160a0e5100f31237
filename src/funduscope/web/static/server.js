// Requests to the review server. A failure becomes an error in plain words.
sessionStorage.tab ??= Math.random().toString(36).slice(2);

// A change may have been stored just before the server fell silent.
const UNSURE = "That may not have been saved: once the server is back, open the case and check.";

async function request(path, options = {}) {
  const doubt = options.method === "POST" && path !== "worklist" ? ` ${UNSURE}` : "";
  const response = await fetch(path, { ...options, headers: { ...options.headers, Tab: sessionStorage.tab } }).catch(() => {
    throw new Error(`The review server does not answer.${doubt}`);
  });
  const content = await response.json().catch(() => null);
  if (response.ok && content) return content;
  const error = new Error(content?.error ?? `The review server could not take that.${doubt}`);
  throw Object.assign(error, { status: response.status, overtaken: content?.overtaken });
}

export const get = (path) => request(path);

export function post(path, body = {}) {
  const json = { body: JSON.stringify(body), headers: { "Content-Type": "application/json" } };
  return request(path, { method: "POST", ...(body instanceof FormData ? { body } : json) });
}

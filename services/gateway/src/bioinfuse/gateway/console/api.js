// Calls to the gateway. A problem document becomes an error with its `status` and `fields`.

export const hooks = { signIn: async () => {}, setConnected: () => {} };

export async function send(path, options = {}) {
  const response = await fetch(path, options).catch(() => null);
  hooks.setConnected(response !== null && ![502, 504].includes(response.status));
  if (!response) throw new Error("The gateway cannot be reached.");
  if (response.ok) return response;
  if (response.status === 401 && !options.headers?.Authorization) {
    await hooks.signIn();
    return send(path, options);
  }
  const problem = await response.json().catch(() => ({ detail: `${response.status} ${response.statusText}` }));
  throw Object.assign(new Error(problem.detail), { status: response.status, fields: problem.errors ?? [] });
}

export async function request(path, options) {
  const response = await send(path, options);
  return response.status === 204 ? null : response.json();
}

export const post = (path, body, headers) =>
  request(path, { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) });

export const upload = (file) =>
  request(`/v1/artifacts?transient=true&name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });

export async function uploadDirectory(selection) {
  const files = {};
  for (const file of selection.filter(({ name }) => !name.startsWith("."))) {
    files[file.webkitRelativePath.split("/").slice(1).join("/")] = (await upload(file)).files[""];
  }
  return post("/v1/artifacts/folders", { name: selection[0].webkitRelativePath.split("/")[0], files, keep: false });
}

// A spec keeps its key until a response arrives, so that sending it again after a lost one gives the same job.
const idempotencyKeys = new Map();

export async function submitJob(spec) {
  const text = JSON.stringify(spec);
  if (!idempotencyKeys.has(text)) idempotencyKeys.set(text, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  const job = await post("/v1/jobs", spec, { "Idempotency-Key": idempotencyKeys.get(text) });
  idempotencyKeys.delete(text);
  return job;
}

export async function startJob(spec) {
  location.hash = `#/jobs/${(await submitJob(spec)).id}`;
}

export const isFinished = (job) => !["queued", "running"].includes(job.state);

export const listSucceededJobs = async () => (await request("/v1/jobs?state=succeeded&page_size=200")).jobs;

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

// Calls `action` now, and then every few seconds until `signal` is aborted.
export async function poll(signal, action) {
  await action();
  (async () => {
    for (await sleep(3000); !signal.aborted; await sleep(3000)) await action().catch(() => {});
  })();
}

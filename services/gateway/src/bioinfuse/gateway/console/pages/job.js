import { isFinished, post, request } from "../api.js";
import { actionButton, alertBox, badge, card, h, replaceContent, scroller, table } from "../dom.js";
import { flatten, formatElapsed, formatFileNames, formatSize, formatTime, formatTitle, formatValue, getProgress } from "../format.js";
import { formatStepStatus, renderStepGraph } from "../step-graph.js";

export async function jobPage({ signal }, id) {
  const path = `/v1/jobs/${id}`;
  const [state, facts, actions, problem, failure, results, stepList] = ["span", "p", "div", "div", "div", "div", "div"].map((tag) => h(tag));
  actions.className = "actions";
  facts.className = "lead";
  state.role = "status";
  const waiting = h("p", { class: "hint" });
  const bar = h("progress", { "aria-label": "Progress" });
  const graph = scroller("Step graph");
  const log = h("pre", { tabindex: 0 });
  const logBox = h("details", { ontoggle: () => drawLog() }, h("summary", {}, "Log"), log);
  let shownState;

  async function drawLog() {
    if (!logBox.open) return;
    const lines = await request(`${path}/logs`).catch(() => []);
    replaceContent(log, lines.map((line) => `${new Date(line.time).toLocaleTimeString()}  ${line.step}: ${line.text}\n`));
  }

  function subscribeToEvents() {
    const events = new EventSource(`${path}/events`);
    let ended = false;
    events.onmessage = ({ data }) => {
      const job = JSON.parse(data);
      if ((ended = isFinished(job))) events.close();
      draw(job);
    };
    events.onerror = () => { // the browser gives up by itself after an error status
      events.close();
      setTimeout(() => signal.aborted || ended || subscribeToEvents(), 2000);
    };
    signal.addEventListener("abort", () => events.close());
  }

  async function remove() {
    if (!confirm(`Delete "${formatTitle(job)}" of ${formatTime(job.created)}, with its outputs?\n\n${formatFileNames(job)}`)) return;
    await request(path, { method: "DELETE" });
    location.hash = "#/";
  }

  async function draw(job) {
    const done = job.steps.filter((step) => step.state === "succeeded").length;
    const details = [job.name && job.kind, formatFileNames(job), formatTime(job.created), `${done} of ${job.steps.length} steps`, formatElapsed(job)];
    replaceContent(facts, h("code", {}, job.id), ` · ${details.filter(Boolean).join(" · ")}`);
    const waitingNote = job.steps.find((step) => step.state === "queued" && step.note)?.note;
    replaceContent(waiting, waitingNote && `Waiting: ${waitingNote}.`);
    Object.assign(bar, { value: getProgress(job), className: `wide ${job.state}` });
    replaceContent(graph, renderStepGraph(job.steps));
    replaceContent(stepList, table("Steps", ["Step", "Service", "State", ""],
      job.steps.map((step) => [step.name, step.service, badge(step.state), formatStepStatus(step)])));
    drawLog();
    if (shownState === (shownState = job.state)) return;
    replaceContent(state, badge(job.state));
    replaceContent(failure, job.error && alertBox(job.error), job.read.length > 0 && renderReads(job.read));
    const hadFocus = actions.contains(document.activeElement);
    replaceContent(actions,
      !isFinished(job) && actionButton("Cancel", problem, () => post(`${path}/cancel`)),
      h("a", { class: `button ${job.state === "failed" ? "primary" : ""}`, href: `#/new/${job.kind}?from=${job.id}` }, "Edit and run again"),
      ["failed", "canceled"].includes(job.state) && actionButton("Retry", problem, () => post(`${path}/retry`).then(subscribeToEvents)),
      job.outputs.model && h("a", { class: "button primary", href: `#/try/${job.id}` }, "Try this model"),
      isFinished(job) && actionButton("Delete", problem, remove));
    if (hadFocus) actions.firstChild.focus();
    replaceContent(results, job.state === "succeeded" && await renderOutputs(job, path).catch((error) => alertBox(error.message)));
  }

  const job = await request(path);
  await draw(job);
  if (!isFinished(job) && !signal.aborted) subscribeToEvents();
  const settings = flatten(job.spec).filter(([, item]) => formatValue(item)).map(([name, item]) => [name, formatValue([item].flat().map((value) => job.input_names[value] ?? value))]);
  return [
    h("div", { class: "heading" }, h("h1", {}, formatTitle(job), state), actions), facts, problem, failure,
    card("Steps", bar, waiting, graph,
      h("details", {}, h("summary", {}, "Steps as a table"), stepList), logBox,
      h("details", {}, h("summary", {}, "Settings"), table("Settings", ["Field", "Value"], settings))),
    results,
  ];
}

function renderReads(summaries) {
  const rows = summaries.map(({ file, format, rows: count, columns, skipped, notes }) => [
    file, format, formatValue(count), columns.join(", "),
    [...Object.entries(skipped).map(([reason, skippedCount]) => `${formatValue(skippedCount)} (${reason})`), ...notes].join("; "),
  ]);
  return card("Input", table("Input", ["File", "Format", "Rows", "Columns used", "Skipped rows and notes"], rows));
}

async function renderOutputs(job, path) {
  const link = (name) => `${path}/outputs/${encodeURIComponent(name)}`;
  const rows = await Promise.all(Object.entries(job.outputs).map(async ([name, id]) => {
    const artifact = await request(`/v1/artifacts/${id}?lineage=false`);
    const download = "" in artifact.files ? name : `${name}.zip`;
    return [h("a", { href: link(name), download }, download), formatSize(artifact.size), h("code", {}, `job:${job.id}/${name}`)];
  }));
  const lineage = h("div");
  const ontoggle = async () => replaceContent(lineage, await renderLineage(job).catch((error) => alertBox(error.message)));
  return [
    card("Outputs", table("Outputs", ["Download", "Size", "Name it in another job as"], rows),
      h("details", { ontoggle }, h("summary", {}, "Lineage"), lineage)),
    job.outputs["report.html"]
      ? card(["Report", h("a", { href: link("report.html"), target: "_blank" }, "Open on its own")],
        h("iframe", { src: link("report.html"), title: "Report", sandbox: "allow-scripts allow-popups allow-popups-to-escape-sandbox" }))
      : job.outputs["metrics.json"] && card("Metrics", table("Metrics", ["Metric", "Value"],
        flatten(await request(link("metrics.json"))).slice(0, 200).map(([name, item]) => [name, formatValue(item)]))),
  ];
}

async function renderLineage(job) {
  const described = await Promise.all(Object.values(job.outputs).map((id) => request(`/v1/artifacts/${id}`)));
  const all = new Map([...described, ...described.flatMap(({ lineage }) => lineage)].map((artifact) => [artifact.id, artifact]));
  const named = (id) => h("span", { class: "artifact" }, all.get(id)?.name ?? "removed", " ", h("code", {}, id.slice(0, 6)));
  return table("Lineage", ["Artifact", "Made by", "From"], [...all.values()].map(({ id, made_by: origin }) => [
    named(id), origin?.step ?? "upload", Object.values(origin?.inputs ?? {}).map(named),
  ]));
}

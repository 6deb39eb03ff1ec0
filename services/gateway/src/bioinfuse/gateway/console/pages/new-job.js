import { listSucceededJobs, post, request, startJob } from "../api.js";
import { renderDemoCards } from "../demos.js";
import { card, h, renderHelpText, replaceContent, runAction } from "../dom.js";
import { createFormField, resolveSchema } from "../fields.js";
import { formatTime, formatTitle } from "../format.js";

export async function newJobPage({ query }, kind) {
  if (kind) {
    const sourceJob = query.has("from") ? await request(`/v1/jobs/${encodeURIComponent(query.get("from"))}`) : null;
    return renderJobForm(await request(`/v1/kinds/${kind}`), sourceJob);
  }
  const [kinds, demos] = await Promise.all([request("/v1/kinds"), renderDemoCards()]);
  return [
    h("h1", {}, "New job"),
    h("h2", {}, "Demos"), demos,
    h("h2", {}, "Your own data"),
    h("div", { class: "tiles" }, h("a", { class: "card tile", href: "#/study" },
      h("h3", {}, "Study a patient table"), h("p", {}, "Upload a table, choose its outcome, review the mapping and start.")),
    kinds.map((each) => h("a", { class: "card tile", href: `#/new/${each.kind}` },
      h("h3", {}, each.kind), h("p", {}, renderHelpText(each.description.split("\n\n")[0]))))),
  ];
}

async function renderSourceList() {
  const [builtins, jobs] = await Promise.all([request("/v1/builtins"), listSucceededJobs()]);
  const outputs = jobs.flatMap((job) => Object.keys(job.outputs)
    .filter((name) => !/\.(html|md)$|^metrics\.json$/.test(name))
    .map((name) => h("option", { value: `job:${job.id}/${name}` }, `${formatTitle(job)}, ${formatTime(job.created)}`)));
  return h("datalist", { id: "sources" }, builtins.map((value) => h("option", { value })), outputs);
}

async function renderJobForm({ kind, description, json_schema: schema }, sourceJob) {
  const fields = new Map();
  const [first, more] = [[], []];
  const { kind: _, name: nameField, seed, timeout_minutes: timeout, ...properties } = schema.properties;
  const initial = sourceJob ? { ...sourceJob.spec, name: sourceJob.name, timeout_minutes: sourceJob.timeout_minutes } : {};
  const requiredNames = new Set(schema.required);
  if (kind === "cohort-study") { // its default fits only the built-in table
    requiredNames.add("mapping");
    properties.mapping = { ...properties.mapping, default: undefined };
  }
  for (const [name, raw] of Object.entries({ name: nameField, ...properties, seed, timeout_minutes: timeout })) {
    const field = resolveSchema(raw, schema);
    const required = requiredNames.has(name);
    fields.set(name, createFormField(name, field, schema, required, initial[name], sourceJob?.input_names));
    (required || field["x-file"] || name === "name" ? first : more).push(fields.get(name).element);
  }
  const outcome = h("div");

  // Sends the form's job, and shows each error at its field where it has one.
  async function send(action) {
    const spec = { kind };
    let errors = [];
    for (const [name, field] of fields) {
      field.showError(null);
      try {
        spec[name] = await field.read();
        if (spec[name] === undefined && requiredNames.has(name)) throw new Error("required");
      } catch (error) {
        errors.push({ field: name, message: error.message });
      }
    }
    if (!errors.length) {
      errors = await action(spec).then(() => [], (error) => (error.fields?.length ? error.fields : Promise.reject(error)));
    }
    const general = [];
    for (const { field, message } of errors.toReversed()) {
      const name = field.split(".")[0];
      if (fields.has(name)) fields.get(name).showError(message === "required" ? "This field is required." : message);
      else general.unshift(message);
    }
    if (general.length) throw new Error(general.join("\n"));
  }
  async function validateJob(spec) {
    const { steps } = await post("/v1/jobs?validate_only=true", spec);
    replaceContent(outcome, h("p", { class: "good", role: "status" }, `The job is valid. Steps: ${steps.length}.`));
  }

  const submit = h("button", { class: "primary" }, "Start job");
  const onsubmit = (event) => {
    event.preventDefault();
    runAction(submit, outcome, () => send(startJob));
  };
  const onclick = ({ currentTarget }) => runAction(currentTarget, outcome, () => send(validateJob));
  return h("div", { class: "narrow" },
    h("h1", {}, kind), h("p", { class: "lead" }, renderHelpText(description)),
    kind === "cohort-study" && !sourceJob && h("p", {}, "No mapping yet? ", h("a", { href: "#/study" }, "Draft one from your table"), "."),
    card(null, h("form", { onsubmit, oninput: () => outcome.querySelector(".good")?.remove() }, first, h("details", { open: Boolean(sourceJob) }, h("summary", {}, "Settings"), more), outcome,
      h("div", { class: "actions" }, submit, h("button", { type: "button", onclick }, "Check only")))),
    await renderSourceList());
}

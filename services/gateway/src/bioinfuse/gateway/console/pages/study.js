// From a table to a cohort study: upload it, choose the outcome, review the drafted mapping, start.

import { isFinished, post, request, send, sleep, startJob, submitJob, upload } from "../api.js";
import { actionButton, card, h, renderField, renderHelpText, replaceContent } from "../dom.js";
import { createFormField } from "../fields.js";

const createColumnSelect = (id, columns, emptyLabel) =>
  h("select", { id }, h("option", { value: "" }, emptyLabel), columns.map(({ name }) => h("option", { value: name }, name)));

export async function studyPage({ signal }) {
  const table = createFormField("table", { "x-file": "table", description: "One row for each patient or visit." }, {}, true);
  const ontology = createFormField("ontology", { "x-file": "one", description: "Optional. Its terms are matched to the columns and codes." }, {});
  const [tableProblem, outcomeStep, mappingStep] = [h("div"), h("div"), h("div")];
  const draftIds = []; // these jobs hold the uploads until the study does
  let revision = 0; // a response to an earlier state of the form is dropped

  async function showOutcomeStep() {
    const [source, ontologySource] = [await table.read(), await ontology.read()];
    if (!source) throw new Error("Upload a table first.");
    const requestRevision = revision;
    const columns = await request(`/v1/columns?${new URLSearchParams({ table: source })}`);
    if (requestRevision !== revision) return;
    const outcome = createColumnSelect("outcome", columns, "Choose a column");
    const time = createColumnSelect("time", columns, "None: not a survival study");
    const positive = h("select", { id: "positive" });
    const listValues = () => replaceContent(positive, h("option", { value: "" }, "Automatic"),
      columns.find(({ name }) => name === outcome.value)?.values.map((value) => h("option", { value }, value)));
    outcome.addEventListener("change", listValues);
    listValues();
    const problem = h("div");
    const draft = () => {
      if (!outcome.value) throw new Error("Choose the outcome column.");
      const options = { outcome: outcome.value, time: time.value || undefined, positive: positive.value ? [positive.value] : undefined };
      return showMappingStep({ kind: "mapping", table: source, ontology: ontologySource, ...options });
    };
    replaceContent(outcomeStep, card("2. Outcome",
      h("div", { oninput: () => invalidate(mappingStep) },
        renderField("Outcome column", outcome), renderField("Value that marks the condition or event", positive), renderField("Follow-up time", time)),
      problem, actionButton("Draft the mapping", problem, draft, "primary")));
    outcome.focus();
  }

  async function showMappingStep(spec) {
    const requestRevision = revision;
    let job = await submitJob(spec);
    draftIds.push(job.id);
    while (!isFinished(job) && !signal.aborted && requestRevision === revision) {
      replaceContent(mappingStep, h("p", { class: "hint", role: "status" }, `Drafting… ${job.steps[0].note}`));
      await sleep(300);
      job = await request(`/v1/jobs/${job.id}`);
    }
    if (signal.aborted || requestRevision !== revision) return;
    replaceContent(mappingStep);
    if (job.state !== "succeeded") throw new Error(job.error ?? "The draft was canceled.");
    const { notices } = await request(`/v1/jobs/${job.id}/outputs/metrics.json`);
    const text = await (await send(`/v1/jobs/${job.id}/outputs/mapping.yaml`)).text();
    if (requestRevision !== revision) return;
    const mapping = h("textarea", { id: "mapping", class: "code", rows: 18, spellcheck: "false" }, text);
    const name = h("input", { id: "name", value: `${spec.outcome} in ${job.input_names[spec.table]}`.slice(0, 100) });
    const problem = h("div");
    async function start() {
      const { id } = await upload(new File([mapping.value], "mapping.yaml"));
      const study = { kind: "cohort-study", name: name.value.trim() || undefined, table: spec.table, mapping: `artifact:${id}` };
      if (spec.ontology) study.ontologies = { [job.input_names[spec.ontology].split(".")[0]]: spec.ontology };
      await post("/v1/jobs?validate_only=true", study);
      await startJob(study);
      await Promise.allSettled(draftIds.map((draftId) => request(`/v1/jobs/${draftId}`, { method: "DELETE" })));
    }
    replaceContent(mappingStep, card("3. Mapping",
      h("ul", { class: "notices", "aria-label": "Notices" }, notices.map((notice) => h("li", {}, renderHelpText(notice)))),
      renderField("Mapping", mapping, "What each column is. Edit what the draft got wrong."), renderField("Name of the study", name),
      problem, actionButton("Start the study", problem, start, "primary")));
    mapping.focus();
    mapping.setSelectionRange(0, 0);
    mapping.scrollTop = 0;
  }

  function invalidate(...steps) {
    revision++;
    for (const step of steps) replaceContent(step);
  }

  return h("div", { class: "narrow" }, h("h1", {}, "Study a patient table"),
    card("1. Table", h("div", { oninput: () => invalidate(outcomeStep, mappingStep) }, table.element, ontology.element),
      tableProblem, actionButton("Read its columns", tableProblem, showOutcomeStep, "primary")),
    outcomeStep, mappingStep);
}

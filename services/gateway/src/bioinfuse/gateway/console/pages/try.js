import { listSucceededJobs, request } from "../api.js";
import { card, h, replaceContent, runAction } from "../dom.js";
import { formatTime, formatTitle } from "../format.js";
import { MODEL_FORMS } from "../model-forms.js";

export async function tryPage(context, id) {
  const jobs = (await listSucceededJobs()).filter((job) => job.outputs.model && job.kind !== "bert-pretrain");
  jobs.push({ id: "builtin:ggi", label: "builtin:ggi, the ready gene interaction extractor", inputs: {} });
  if (id && !jobs.some((job) => job.id === id)) jobs.unshift(await request(`/v1/jobs/${id}`));
  const title = h("h1", {}, "Try a model");
  id ||= jobs[0].id;
  const picker = h("select", { "aria-label": "Model", onchange: () => (location.hash = `#/try/${picker.value}`) },
    jobs.map((job) => h("option", { value: job.id, selected: job.id === id }, job.label ?? `${formatTitle(job)}, ${formatTime(job.created)} (${job.id.slice(0, 6)})`)));
  const heading = h("div", { class: "heading" }, title, picker);
  const marker = await request(`/v1/models/${id}`);
  if (!Object.hasOwn(MODEL_FORMS, marker.family)) return [heading, h("p", {}, `The console has no form for ${marker.family} models.`)];

  const form = await MODEL_FORMS[marker.family](marker, id, jobs.find((job) => job.id === id));
  const button = h("button", { class: "primary" }, form.action);
  const outcome = h("div", { "aria-live": "polite" });
  let revision = 0; // a prediction for earlier values is never shown

  function clearOutcome() {
    revision++;
    replaceContent(outcome, h("p", { class: "hint" }, "The answer and its evidence appear here. Nothing you enter is kept."));
  }
  async function predict() {
    const [{ type, body }, requestRevision] = [form.read(), revision];
    replaceContent(outcome, h("p", { class: "hint" }, "Asking the model…"));
    const { predictions } = await request(`/v1/models/${id}/predict`, { method: "POST", headers: { "Content-Type": type }, body }).catch((error) => {
      throw new Error(error.message.replace(/^data\.(json|txt)(, (row|line) \d+)?[:,]? */, "")); // the request body's file name
    });
    if (requestRevision === revision) replaceContent(outcome, form.render(predictions));
  }
  const onsubmit = (event) => {
    event.preventDefault();
    runAction(button, outcome, predict);
  };
  const example = h("button", { type: "button", onclick: () => (form.fillExample(), clearOutcome()) }, "Fill in an example");
  clearOutcome();
  return [heading, h("div", { class: "halves" },
    card(null, h("form", { onsubmit, oninput: clearOutcome }, form.element, h("div", { class: "actions" }, button, example))), card("Result", outcome))];
}

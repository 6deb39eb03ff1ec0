import { request, startJob } from "./api.js";
import { actionButton, h } from "./dom.js";

const ABOUT = {
  heart: ["Heart disease", "A knowledge graph of 303 patients feeds a classifier."],
  ggi: ["Gene interactions", "Pathways label sentences, and graph kernels learn from them."],
  bioontobert: ["Medical questions", "An ontology becomes sentences that pre-train BERT."],
};

export async function renderDemoCards() {
  return h("div", { class: "tiles" }, Object.entries(await request("/v1/demos")).map(([name, spec]) => {
    const [title, text] = ABOUT[name] ?? [name, ""];
    const problem = h("div");
    return h("div", { class: "card tile" }, h("h3", {}, title), h("p", {}, text), problem,
      actionButton(`Run the ${name} demo`, problem, () => startJob(spec)));
  }));
}

import { poll, request } from "../api.js";
import { card, h, replaceContent, table } from "../dom.js";

export async function queuesPage({ signal }) {
  const [list, flower] = [h("div"), h("div", { class: "actions" })];
  let renderedState;
  await poll(signal, async () => {
    const { queues, flower_url: url } = await request("/v1/queues");
    if (renderedState === (renderedState = JSON.stringify(queues))) return;
    const renderNoWorkers = (queue) => h("span", { class: queue.queued ? "badge failed" : "hint" }, "none");
    replaceContent(list, table("Queues", ["Queue", "Service", "Queued", "Running", "Workers"], queues.map((queue) => [
      queue.name, queue.service, String(queue.queued), String(queue.running), queue.workers.join(", ") || renderNoWorkers(queue),
    ])));
    if (!flower.firstChild) {
      replaceContent(flower, url ? h("a", { class: "button", href: url, target: "_blank", rel: "noreferrer" }, "Open Flower")
        : h("span", { class: "hint" }, "Flower comes with ", h("code", {}, "bioinfuse up"), "."));
    }
  });
  return [h("div", { class: "heading" }, h("h1", {}, "Queues"), flower), card(null, list)];
}

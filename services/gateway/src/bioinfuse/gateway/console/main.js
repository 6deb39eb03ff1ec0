// Picks the page from the address: #/SECTION/ARGUMENT?QUERY

import { hooks } from "./api.js";
import { alertBox, h } from "./dom.js";
import { comparePage } from "./pages/compare.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { newJobPage } from "./pages/new-job.js";
import { queuesPage } from "./pages/queues.js";
import { studyPage } from "./pages/study.js";
import { tryPage } from "./pages/try.js";
import { showPage, watchSession } from "./session.js";

const PAGES = {
  jobs: (context, id) => (id ? jobPage(context, id) : jobsPage(context)),
  new: newJobPage,
  study: studyPage,
  compare: comparePage,
  try: tryPage,
  queues: queuesPage,
};
const offlineBanner = document.querySelector("#offline");
let navigation = new AbortController();
let isUnreachable = false;

async function route() {
  navigation.abort();
  const { signal } = (navigation = new AbortController());
  const [path, ...query] = location.hash.split("?");
  const [name, ...parts] = path.split("/").slice(1).map(encodeURIComponent);
  const section = Object.hasOwn(PAGES, name) ? name : "jobs";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.sections?.split(" ").includes(section) ? "page" : null;
  }
  const focusedId = document.activeElement?.id;
  isUnreachable = false;
  showPage(h("p", { class: "hint" }, "Loading…"));
  const content = await PAGES[section]({ signal, query: new URLSearchParams(query.join("?")) }, ...parts).catch((error) => {
    isUnreachable = !offlineBanner.hidden;
    return [h("h1", {}, "This page cannot be shown"), alertBox(error.message)];
  });
  if (signal.aborted) return;
  showPage(content, focusedId);
  scrollTo(0, 0);
}

hooks.setConnected = (isConnected) => {
  offlineBanner.hidden = isConnected;
  if (isConnected && isUnreachable) route();
};
document.querySelector("#skip").addEventListener("click", () => document.querySelector("main").focus());
addEventListener("hashchange", route);
watchSession();
route();

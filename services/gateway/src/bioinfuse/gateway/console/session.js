// Signing in and out. While the sign-in form shows, the page is detached, so that its form keeps its values.

import { hooks, request, sleep } from "./api.js";
import { card, h, replaceContent, runAction } from "./dom.js";

const main = document.querySelector("main");
const signOutButton = document.querySelector("#sign-out");
let page = h("div");
let userName;
let pendingSignIn = null;

export function showPage(content, focusedId) {
  page = h("div", {}, content);
  if (!pendingSignIn) attach(page, focusedId);
}

function attach(element, focusedId) {
  replaceContent(main, element);
  const heading = main.querySelector("h1");
  if (!heading) return;
  document.title = `${heading.firstChild.textContent} · bioinfuse`;
  ((focusedId && document.getElementById(focusedId)) || main.querySelector("[autofocus]") || main).focus({ preventScroll: true });
}

function renderSignInForm(onSignedIn) {
  const input = h("input", { id: "key", type: "password", required: true, autofocus: true, autocomplete: "current-password" });
  const button = h("button", { class: "primary" }, "Sign in");
  const problem = h("div");
  async function signIn() {
    const key = input.value.replace(/^[\s‘’“”]+|[\s‘’“”]+$/g, "");
    if (/[^ -~]/.test(key)) throw new Error("The key has a character that no key contains. Paste it again as plain text.");
    await request("/v1/session", { method: "POST", headers: { Authorization: `Bearer ${key}` } }).catch((error) => {
      throw error.status === 401 ? new Error("That is not one of this gateway's API keys.") : error;
    });
    onSignedIn();
  }
  const onsubmit = (event) => {
    event.preventDefault();
    runAction(button, problem, signIn);
  };
  return h("div", { class: "narrow" }, h("h1", {}, "Sign in"), card(null, h("form", { onsubmit },
    h("div", { class: "field" }, h("label", { for: "key" }, "API key"), input,
      h("p", { class: "hint" }, "Ask whoever runs this gateway. The browser does not keep the key.")),
    problem, button)));
}

// Returns whether the session belongs to the user whose page this is. Another user gets a fresh page.
function acceptSession({ name, has_session: hasSession }) {
  signOutButton.hidden = !hasSession;
  signOutButton.title = `Signed in as ${name}`;
  if ((userName ??= name) !== name) location.reload();
  return userName === name;
}

hooks.signIn = () => (pendingSignIn ??= new Promise((resolve) => {
  async function resume() {
    const response = await fetch("/v1/session").catch(() => null);
    if (!response?.ok || !acceptSession(await response.json()) || !pendingSignIn) return;
    removeEventListener("focus", resume);
    pendingSignIn = null;
    attach(page);
    resolve();
  }
  signOutButton.hidden = true;
  addEventListener("focus", resume); // another tab may have signed in
  attach(renderSignInForm(resume));
}));

// Polling notices a sign-out in another tab, a revoked key and a lost connection on every page.
export async function watchSession() {
  const check = () => request("/v1/session").then(acceptSession, () => {});
  document.addEventListener("visibilitychange", () => document.hidden || pendingSignIn || check());
  signOutButton.addEventListener("click", () => request("/v1/session", { method: "DELETE" }).then(() => location.reload(), () => {}));
  for (;; await sleep(2000)) await check();
}

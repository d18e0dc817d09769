// Keeps the page current: the server streams its content whenever that differs.

import { patchChildren } from "./patch.js";

const content = document.getElementById("content");
const live = document.getElementById("live");
const disconnected = document.getElementById("disconnected");
const address = location.href;

const followedLog = () => document.querySelector("[data-follow]");
const atEnd = (box) => box.scrollHeight - box.scrollTop - box.clientHeight < 8;
const scrollToEnd = (box) => box?.scrollTo(0, box.scrollHeight);

function show(html) {
  const update = document.createElement("template");
  update.innerHTML = html;
  const following = !followedLog() || atEnd(followedLog());
  patchChildren(content, update.content);
  if (following) scrollToEnd(followedLog());
}

let stream;

// A browser opens only six connections to one host, so hidden tabs give up theirs.
function follow() {
  stream?.close();
  if (document.hidden) return;
  stream = new EventSource(address);
  stream.onmessage = (event) => {
    show(JSON.parse(event.data));
    live.hidden = false;
    disconnected.hidden = true;
  };
  stream.onerror = () => {
    live.hidden = true;
    disconnected.hidden = false;
    if (stream.readyState === EventSource.CLOSED) setTimeout(recover, 1000);
  };
}

// A browser gives up on a stream that was refused, by a proxy or for want of a login.
async function recover() {
  const answer = await fetch(address, { redirect: "manual" }).catch(() => null);
  if (answer?.status === 401 || answer?.type === "opaqueredirect") location.reload();
  else follow();
}

// A reload should not confirm the last action again.
const url = new URL(address);
if (url.searchParams.has("done")) {
  url.searchParams.delete("done");
  history.replaceState(null, "", url);
}

// A graph that is larger than its box opens at the step that matters most.
const step = document.querySelector("[data-focus]")?.getBoundingClientRect();
if (step) {
  const graph = document.getElementById("drawing");
  const box = graph.getBoundingClientRect();
  graph.scrollBy(step.x - box.x - (box.width - step.width) / 2, step.y - box.y - (box.height - step.height) / 2);
}

if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", follow);
  scrollToEnd(followedLog());
  follow();
}

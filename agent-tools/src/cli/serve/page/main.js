// Joins the page's controls to the conversation that its address names.

import { newId, request } from "./api.js";
import { Chat } from "./chat.js";
import { listConversations, pathOf } from "./conversations.js";
import { button, byId } from "./dom.js";
import { submitOnEnter } from "./form.js";
import { showTools } from "./tools.js";

/** @import { Part } from "./stream.js" */

const prompt = byId("prompt", HTMLTextAreaElement);
const files = byId("files", HTMLInputElement);
const picker = byId("conversations", HTMLSelectElement);
/** @type {Set<Part>} */
const attached = new Set();
let chat = open();

function open() {
  const named = new URLSearchParams(location.hash.slice(1)).get("chat");
  const opened = new Chat(named || newId(), () => {
    history.replaceState(null, "", addressOf(opened.id));
    list();
  });
  const list = () => listConversations(() => chat.id).catch((error) => opened.report(error));
  if (named) opened.load();
  list();
  return opened;
}

/** @param {string} id */
function addressOf(id) {
  return `#${new URLSearchParams({ chat: id })}`;
}

function reopen() {
  chat.leaving.abort();
  chat = open();
}

/** @param {string} address */
function go(address) {
  history.pushState(null, "", address);
  reopen();
}

/** @param {File} file */
function attach(file) {
  const reader = new FileReader();
  reader.onerror = () => chat.report(new Error(`${file.name} cannot be read.`));
  reader.onload = () => {
    const part = { type: "file", mediaType: file.type, filename: file.name, url: String(reader.result) };
    const chip = button(`${file.name} ×`, () => {
      attached.delete(part);
      chip.remove();
      prompt.focus();
    });
    chip.ariaLabel = `Remove ${file.name}`;
    attached.add(part);
    byId("attached", HTMLElement).append(chip);
  };
  reader.readAsDataURL(file);
}

/** @param {string} shown */
function showPane(shown) {
  document.body.dataset.pane = shown;
  ["tools", "chat"].forEach((pane) => (byId(`show-${pane}`, HTMLElement).ariaPressed = String(pane === shown)));
}

byId("composer", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  const parts = [...attached, ...(prompt.value.trim() ? [{ type: "text", text: prompt.value }] : [])];
  if (chat.isWorking || parts.length === 0) return;
  prompt.value = "";
  attached.clear();
  byId("attached", HTMLElement).replaceChildren();
  chat.send(parts);
};
prompt.onkeydown = submitOnEnter;
files.onchange = () => {
  [...(files.files ?? [])].forEach(attach);
  files.value = "";
};
picker.onchange = () => go(addressOf(picker.value));
window.onpopstate = reopen;
byId("attach", HTMLElement).onclick = () => files.click();
byId("stop", HTMLElement).onclick = () => chat.stop();
byId("new", HTMLElement).onclick = () => {
  go("#");
  prompt.focus();
};
byId("delete", HTMLElement).onclick = () => {
  if (!confirm("Erase this conversation for good?")) return;
  request("DELETE", pathOf(chat.id)).then(() => go("#"), (error) => chat.report(error));
};
byId("skip", HTMLElement).onclick = () => {
  showPane("chat");
  prompt.focus();
};
byId("show-tools", HTMLElement).onclick = () => showPane("tools");
byId("show-chat", HTMLElement).onclick = () => showPane("chat");
showTools();

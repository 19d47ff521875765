// The bearer token: asked for when the server refuses a request, and kept for this tab alone.

import { byId } from "../base/dom.js";

const KEY = "mdpd-token";
const dialog = byId("token-dialog", HTMLDialogElement);
const input = byId("token", HTMLInputElement);

/** @type {Promise<boolean> | undefined} */
let question;

export function currentToken() {
  return sessionStorage.getItem(KEY);
}

/** Whether one was given. Requests that are refused together share one prompt. */
export function askForToken() {
  question ??= new Promise((resolve) => {
    byId("token-refused").hidden = currentToken() === null;
    input.value = dialog.returnValue = "";
    dialog.showModal();
    dialog.onclose = () => {
      question = undefined;
      resolve(dialog.returnValue === "given");
    };
  });
  return question;
}

byId("token-form").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem(KEY, input.value.trim());
  dialog.close("given");
});
byId("token-later").addEventListener("click", () => dialog.close());

// Starts the page.

import { patch } from "./core/dom.js";
import { startDrawing } from "./core/frame.js";
import { restoreTheme } from "./core/theme.js";
import { pressKey } from "./views/keys.js";
import { activeKeys, wholePage } from "./views/shell.js";

const root = document.body.appendChild(document.createElement("div"));
root.id = "page";
restoreTheme();
addEventListener("keydown", (event) => pressKey(event, activeKeys()));
startDrawing(() => patch(root, wholePage()));

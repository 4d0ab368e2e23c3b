// Light or dark: the system's choice until the user makes one.

/**
 * A sandboxed frame may not touch the storage, and then a choice lasts until the page is closed.
 * @param {(storage: Storage) => void} act
 */
function withStorage(act) {
  try {
    act(localStorage);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

export function restoreTheme() {
  withStorage((storage) => (document.documentElement.dataset.theme = storage.getItem("agentdbg-theme") ?? ""));
}

export function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  const theme = isDark ? "light" : "dark";
  dataset.theme = theme;
  withStorage((storage) => storage.setItem("agentdbg-theme", theme));
}

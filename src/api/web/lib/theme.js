// Light or dark: the system's choice, until the user makes another.

const STORAGE_KEY = 'espalier.theme';
const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

export function applySavedTheme() {
  document.documentElement.dataset.theme = localStorage.getItem(STORAGE_KEY) ?? 'system';
}

/** Switches to the opposite of the system's theme, or back to following it. */
export function toggleTheme() {
  const opposite = systemIsDark.matches ? 'light' : 'dark';
  const saved = localStorage.getItem(STORAGE_KEY);
  if (saved === opposite) localStorage.removeItem(STORAGE_KEY);
  else localStorage.setItem(STORAGE_KEY, opposite);
  applySavedTheme();
}

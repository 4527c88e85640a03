// Keys that save tabbing: `/` goes to the search, and the arrows move between a table's rows.

export function listenForShortcuts() {
  document.addEventListener('keydown', (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !(event.target instanceof Element)) return;
    const destination = destinationOf(event.key, event.target);
    if (destination instanceof HTMLElement) {
      event.preventDefault();
      destination.focus();
    }
  });
}

/**
 * @param {string} key
 * @param {Element} focused
 */
function destinationOf(key, focused) {
  const search = document.querySelector('input[type=search]');
  const row = focused.closest('tbody tr');
  switch (key) {
    case '/':
      return focused.matches('input, select') ? null : search;
    case 'ArrowDown':
      return focused === search ? document.querySelector('tbody a') : row?.nextElementSibling?.querySelector('a');
    case 'ArrowUp':
      return row && (row.previousElementSibling?.querySelector('a') ?? search);
    default:
      return null;
  }
}

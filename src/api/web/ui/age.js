// Ages that count up by themselves.

import { h } from '../lib/dom.js';
import { duration, fullTime } from '../lib/format.js';

/** @param {string | Date} since */
export function age(since) {
  const date = new Date(since);
  return h('time', { class: 'age', datetime: date.toISOString(), title: fullTime(date) }, textFor(date));
}

export function keepAgesCurrent() {
  setInterval(() => {
    for (const element of document.querySelectorAll('time.age')) {
      const text = textFor(new Date(element.getAttribute('datetime') ?? ''));
      if (element.textContent !== text) element.textContent = text;
    }
  }, 1000);
}

/** @param {Date} since */
function textFor(since) {
  return duration(Date.now() - since.getTime());
}

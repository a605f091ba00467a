// The API key. It is kept for the life of the browser tab, and never appears in a URL.

import { byId } from './dom.js';

export const storedKey = () => sessionStorage.getItem('key') ?? '';

/** @param {string} key */
export function storeKey(key) {
  sessionStorage.setItem('key', key);
  byId('sign-out').hidden = key === '';
}

/**
 * Asks for a key, and says whether one was given. Requests that are refused together share the one dialog.
 * @param {boolean} refused whether the server has just refused a key
 * @returns {Promise<boolean>}
 */
export function askForKey(refused) {
  const dialog = /** @type {HTMLDialogElement} */ (byId('key-dialog'));
  const input = /** @type {HTMLInputElement} */ (byId('key-input'));
  if (!dialog.open) {
    byId('key-refused').hidden = !refused;
    input.value = dialog.returnValue = '';
    dialog.addEventListener('close', () => storeKey(dialog.returnValue === 'use' ? input.value.trim() : ''), { once: true });
    dialog.showModal();
  }
  return new Promise((resolve) => dialog.addEventListener('close', () => resolve(dialog.returnValue === 'use'), { once: true }));
}

// What is on screen. The views only read it, and report a click on an item through `data-item`.

/** `at` is the card's place in `queue`, and `focus` the highlighted choice. */
export const session = { server: null, batch: null, queue: [], at: -1, card: null, focus: 0, busy: 0 };

export const focused = () => session.card?.choices[session.focus];

/** Something that this tab remembers about the batch, also through a reload. */
export function memory(name) {
  const key = `ontograft ${session.server.session} ${session.batch.id} ${name}`;
  return {
    read: () => JSON.parse(sessionStorage.getItem(key)),
    write: (value) => sessionStorage.setItem(key, JSON.stringify(value)),
    forget: () => sessionStorage.removeItem(key),
  };
}

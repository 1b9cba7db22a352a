// The server's routes under /review.

async function request(method, path, body) {
  let reply;
  try {
    const json = body && { headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
    reply = await fetch(`review${path}`, { method, ...json });
  } catch {
    throw new Error(`The server does not answer${body ? ", so this is probably not saved" : ""}. Is it still running?`);
  }
  if (reply.ok) return reply.json();
  const { detail = `the server failed (${reply.status})` } = await reply.json().catch(() => ({}));
  throw Object.assign(new Error(detail), { status: reply.status });
}

export function get(path, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null);
  return request("GET", given.length ? `${path}?${new URLSearchParams(given)}` : path);
}

export const post = (path, body) => request("POST", path, body);
export const remove = (path) => request("DELETE", path);

export function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, content: reader.result.split(";base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} cannot be read`));
    reader.readAsDataURL(file);
  });
}

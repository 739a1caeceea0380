// Shows that the server is at work, and why it refused. Gradio shows no message for an event that
// fails outside its queue, and reloads the page, corrections and all, after a lost connection.

const message = element.querySelector("[role=alert]");
const plainFetch = window.fetch;
let pending = 0;

function refuse(reason) {
  message.textContent = reason;
  return Response.json({ error: reason }, { status: 400 });
}

window.fetch = async (url, options) => {
  if (options?.method !== "POST") return plainFetch(url, options);
  message.textContent = "";
  element.classList.toggle("busy", ++pending > 0);
  try {
    const reply = await plainFetch(url, options);
    return reply.ok ? reply : refuse((await reply.json()).error.message);
  } catch {
    return refuse("The server cannot be reached. Is it still running?");
  } finally {
    element.classList.toggle("busy", --pending > 0);
  }
};
message.onclick = () => (message.textContent = "");

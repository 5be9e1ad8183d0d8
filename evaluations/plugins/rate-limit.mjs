// Sends the target one ping, and looks for a header that tells clients of a limit. It is no load test.

/** @type {import("./plugin.js").Plugin} */
export default {
  id: "rate-limit",
  async check({ target, transport }) {
    if (transport !== "http") return [];
    const response = await fetch(target, {
      method: "POST",
      redirect: "manual",
      headers: { "content-type": "application/json", accept: "application/json, text/event-stream" },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "ping" }),
    });
    if ([401, 403].includes(response.status)) throw new Error("the server wants a key, which plugins do not get");
    if ([...response.headers.keys()].some((name) => /rate-?limit|retry-after/.test(name))) return [];
    return [
      {
        checkId: "rate-limit:unannounced",
        severity: "low",
        component: "server",
        title: "No rate limit is announced",
        remediation: "Limit each client, and send RateLimit headers.",
      },
    ];
  },
};

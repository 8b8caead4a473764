// Sets up a script's world. It gets the host's functions, which the script itself never sees, and
// returns those by which the host drives it.
(names, maxInFlight, send, print, finish) => {
  const { parse, stringify, rawJSON } = JSON;

  // An integer beyond 2^53 is a BigInt, so that an id passes from one tool to the next unchanged.
  const exact = (_, value, { source }) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  const decode = (json) => (/\d{16}/.test(json) ? parse(json, exact) : parse(json));
  const encode = (whole) =>
    stringify(whole, (key, value) => {
      if (typeof value === "bigint") return rawJSON(`${value}`);
      if (typeof value === "string") return value.toWellFormed();
      if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`${key || "the value"} is ${value}`);
      if (value instanceof Promise) throw new TypeError(`${key || "the value"} is a promise: await it`);
      if (value instanceof Error) return `${value}`;
      return value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
    });
  const shown = (value) => (typeof value === "object" && !(value instanceof Error) ? encode(value) : String(value).toWellFormed());

  // The calls that wait for their turn stay here, where the memory limit counts them.
  const calls = [];
  let sent = 0, inFlight = 0, failed = false;
  const pump = () => {
    for (; !failed && inFlight < maxInFlight && sent < calls.length; sent++, inFlight++) {
      send(sent, calls[sent].name, calls[sent].json);
    }
  };

  globalThis.tools = new Proxy(Object.create(null), {
    get(known, name) {
      if (name in known || typeof name !== "string" || name === "then") return known[name];
      throw new ReferenceError(`there is no tool named ${name}`);
    },
  });
  for (const name of names) {
    tools[name] = (args = {}) =>
      new Promise((resolve, reject) => {
        calls[calls.length] = { name, json: encode(args) ?? "{}", resolve, reject, error: new Error() };
        pump();
      });
  }
  const log = (...values) => print(values.map(shown).join(" "));
  globalThis.console = { log, info: log, warn: log, error: log, debug: log };

  return {
    async start(script) {
      try {
        finish(true, encode(await script()));
      } catch (error) {
        failed = true;
        finish(false, error);
      }
    },
    // `form` is "text", "json", or the kind of an error.
    settle(id, form, text) {
      const { name, resolve, reject, error } = calls[id];
      calls[id] = undefined;
      inFlight--;
      if (form === "text" || form === "json") resolve(form === "json" ? decode(text) : text);
      else reject(Object.assign(error, { name: "ToolError", kind: form, message: `${name}: ${form}: ${text}` }));
    },
    pump,
  };
};

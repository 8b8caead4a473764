// Bounds the built-ins that loop without asking whether to stop. Each now refuses work that would take
// long in one call, and none begins once `mustStop` says so.
(maxLength, mustStop) => {
  const { apply, defineProperty, getOwnPropertyDescriptor, getPrototypeOf } = Reflect;
  const { isArray } = Array;
  const { isView } = ArrayBuffer;
  const { exec } = RegExp.prototype;
  const Refusal = RangeError;
  const MAX_COMPARISONS = 2e9;

  const put = (owner, name, value) => defineProperty(owner, name, { value, writable: true, configurable: true });
  const bound = (owner, names, check) => {
    for (const name of names.split(" ")) {
      const builtIn = owner[name];
      put(owner, name, function (...args) {
        if (mustStop()) throw new Refusal("the script was stopped");
        return apply(builtIn, check ? check(this, args) : this, args);
      });
    }
  };

  // A list can claim any length and take no memory. A getter could claim another once it has been checked.
  const short = (list) => {
    if (typeof list === "object" && !isArray(list) && !isView(list)) {
      for (let holder = list; holder; holder = getPrototypeOf(holder)) {
        const length = getOwnPropertyDescriptor(holder, "length");
        if (length && typeof length.value !== "number") throw new Refusal("a length has to be a plain number");
      }
    }
    if (list?.length > maxLength) throw new Refusal(`a list has at most ${maxLength} items`);
    return list;
  };
  delete globalThis.Proxy;
  bound(Array.prototype, "copyWithin fill join reverse slice sort splice toLocaleString unshift", short);
  bound(Array.prototype, "shift toReversed toSorted toSpliced with", short);
  bound(Array.prototype, "includes indexOf lastIndexOf");
  bound(Array.prototype, "concat", (list, args) => {
    let total = short(list).length;
    for (let n = 0; n < args.length; n++) {
      if (typeof args[n] === "object") total += short(args[n])?.length || 0;
    }
    short({ length: total });
    return list;
  });
  bound(String, "raw", (owner, args) => {
    args[0] = { raw: short(args[0].raw) };
    return owner;
  });
  bound(JSON, "stringify", (owner, args) => {
    if (isArray(args[1])) short(args[1]);
    return owner;
  });
  bound(JSON, "parse");

  // As script, these can be interrupted.
  const flatten = (into, list, depth) => {
    for (let n = 0; n < list.length; n++) {
      if (!(n in list)) continue;
      if (depth >= 1 && isArray(list[n])) flatten(into, list[n], depth - 1);
      else into[into.length] = list[n];
    }
    return into;
  };
  const { map } = Array.prototype;
  put(Array.prototype, "flat", function (depth = 1) {
    return flatten([], Object(this), depth);
  });
  put(Array.prototype, "flatMap", function (...args) {
    return flatten([], apply(map, this, args), 1);
  });
  put(Iterator.prototype, "drop", function* (count) {
    for (const item of { [Symbol.iterator]: () => this }) if (count-- < 1) yield item;
  });

  // The search compares the whole of the text that it seeks at each place.
  const searchable = (takesPatterns) => (text, args) => {
    if (text == null || args[0] === undefined || (takesPatterns && args[0] instanceof RegExp)) return text;
    text = `${text}`;
    const { length } = (args[0] = `${args[0]}`);
    if ((text.length - length) * length > MAX_COMPARISONS) throw new Refusal("both texts are too long to search");
    return text;
  };
  bound(String.prototype, "includes indexOf lastIndexOf", searchable(false));
  bound(String.prototype, "replace replaceAll split", searchable(true));

  // Marks are put in order by swapping neighbours.
  const fewMarks = (value) => {
    const text = `${value}`;
    if (text.length > 1000 && apply(exec, /\p{M}{1000}/u, [text])) throw new Refusal("it has too many marks in a row");
    return text;
  };
  bound(String.prototype, "normalize", fewMarks);
  bound(String.prototype, "localeCompare", (text, args) => {
    args[0] = fewMarks(args[0]);
    return fewMarks(text);
  });

  // These go through all of a large value, and allocate nothing.
  bound(String.prototype, "endsWith isWellFormed startsWith toWellFormed trim trimEnd trimStart");
  bound(getPrototypeOf(Uint8Array.prototype), "copyWithin fill includes indexOf lastIndexOf reverse set sort");
};

// Writes a random JSON document, and parses it again and again into trees of objects. Untyped.

"use strict";

const SIZE = 100;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

const NAMES = ["id", "name", "children", "weight", "visible", "tags", "owner", "x"];

function writeValue(out, depth) {
  const kind = depth === 0 ? randomBelow(3) : 3 + randomBelow(2);
  if (kind === 0) out.push(String(randomBelow(200000) - 1000));
  else if (kind === 1) out.push(`"${NAMES[randomBelow(8)]} of mine"`);
  else if (kind === 2) out.push(["true", "false", "null"][randomBelow(3)]);
  else {
    out.push(kind === 3 ? "[" : "{");
    for (let i = 0, count = 3 + randomBelow(5); i < count; i++) {
      if (i > 0) out.push(", ");
      if (kind === 4) out.push(`"${NAMES[i]}": `);
      writeValue(out, depth - 1);
    }
    out.push(kind === 3 ? "]" : "}\n");
  }
}

class JsonNumber {
  constructor(number) { this.number = number; }
  digest() { return this.number + 1000; }
}

class JsonString {
  constructor(text) { this.text = text; }
  digest() { return this.text.length; }
}

class JsonWord {
  constructor(code) { this.code = code; }
  digest() { return this.code; }
}

class JsonArray {
  constructor() { this.items = []; }
  digest() { return this.items.reduce((sum, item) => (sum * 7 + item.digest()) % 1000003, 0); }
}

class JsonObject extends JsonArray {
  constructor() { super(); this.names = []; }
  digest() { return this.names.reduce((sum, name) => sum + name.length, super.digest()); }
}

class Parser {
  constructor(input) { this.input = input; this.index = 0; }
  peek() { return this.input[this.index]; }
  skipSpaces() {
    while (this.peek() === " " || this.peek() === "\n") this.index++;
  }
  accept(c) {
    this.skipSpaces();
    if (this.peek() !== c) return false;
    this.index++;
    return true;
  }
  expect(c) {
    if (!this.accept(c)) throw new Error(`expected ${c} at ${this.index}`);
  }
  parseString() {
    this.expect('"');
    const start = this.index;
    while (this.peek() !== '"') this.index++;
    return this.input.slice(start, this.index++);
  }
  parseWord(word, code) {
    for (let i = 0; i < word.length; i++) this.expect(word[i]);
    return new JsonWord(code);
  }
  parseNumber() {
    const sign = this.accept("-") ? -1 : 1;
    let n = 0;
    for (let c; (c = this.input.charCodeAt(this.index)) >= 48 && c <= 57; this.index++) {
      n = n * 10 + c - 48;
    }
    return new JsonNumber(sign * n);
  }
  parseMembers(close, parseOne) {
    this.index++;
    if (this.accept(close)) return;
    do parseOne(); while (this.accept(","));
    this.expect(close);
  }
  parseValue() {
    this.skipSpaces();
    switch (this.peek()) {
      case "[": {
        const array = new JsonArray();
        this.parseMembers("]", () => array.items.push(this.parseValue()));
        return array;
      }
      case "{": {
        const object = new JsonObject();
        this.parseMembers("}", () => {
          object.names.push(this.parseString());
          this.expect(":");
          object.items.push(this.parseValue());
        });
        return object;
      }
      case '"': return new JsonString(this.parseString());
      case "t": return this.parseWord("true", 1);
      case "f": return this.parseWord("false", 2);
      case "n": return this.parseWord("null", 3);
      default: return this.parseNumber();
    }
  }
}

function main() {
  const out = [];
  writeValue(out, 6);
  const document = out.join("");
  let total = 0;
  for (let i = 0; i < SIZE; i++) {
    total = (total * 3 + new Parser(document).parseValue().digest()) % 1000003;
  }
  console.log(`bytes ${document.length}\ntotal ${total}`);
}

main();

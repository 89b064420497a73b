// Inserts into and deletes from a balanced tree whose nodes are changed in
// place. Untyped.

"use strict";

const SIZE = 1500000;

let seed = 42;

function randomBelow(n) {
  seed = (seed * 1021) % 1048573;
  return seed % n;
}

class Node {
  constructor(key) {
    this.key = key;
    this.left = null;
    this.right = null;
    this.height = 1;
  }
}

const depth = (node) => (node === null ? 0 : node.height);
const lean = (node) => depth(node.left) - depth(node.right);
const least = (node) => (node.left === null ? node.key : least(node.left));
const count = (node) => (node === null ? 0 : 1 + count(node.left) + count(node.right));

function update(node) {
  node.height = 1 + Math.max(depth(node.left), depth(node.right));
  return node;
}

function rotateRight(node) {
  const top = node.left;
  node.left = top.right;
  top.right = update(node);
  return update(top);
}

function rotateLeft(node) {
  const top = node.right;
  node.right = top.left;
  top.left = update(node);
  return update(top);
}

function balance(node) {
  if (lean(node) > 1) {
    if (lean(node.left) < 0) node.left = rotateLeft(node.left);
    return rotateRight(node);
  }
  if (lean(node) < -1) {
    if (lean(node.right) > 0) node.right = rotateRight(node.right);
    return rotateLeft(node);
  }
  return update(node);
}

function insert(node, key) {
  if (node === null) return new Node(key);
  if (key < node.key) node.left = insert(node.left, key);
  else if (key > node.key) node.right = insert(node.right, key);
  else return node;
  return balance(node);
}

function erase(node, key) {
  if (node === null) return null;
  if (key < node.key) node.left = erase(node.left, key);
  else if (key > node.key) node.right = erase(node.right, key);
  else if (node.right === null) return node.left;
  else {
    node.key = least(node.right);
    node.right = erase(node.right, node.key);
  }
  return balance(node);
}

function main() {
  let root = null;
  for (let i = 0; i < SIZE; i++) {
    root = insert(root, randomBelow(20000));
    root = erase(root, randomBelow(20000));
  }
  console.log(`nodes ${count(root)} height ${depth(root)}`);
}

main();

// The twin of pauses.dylan. It also prints the longest time for which it stood still.
let made = 0, last = performance.now(), longest = 0;

function tree(count) {
  if (count === 0) return null;
  if ((++made & 4095) === 0) {
    const now = performance.now();
    longest = Math.max(longest, now - last);
    last = now;
  }
  const half = count >> 1;
  return { item: count, left: tree(half), right: tree(count - 1 - half) };
}

const isTrees = process.argv[2] === "trees", bytes = Number(process.argv[3]) * 1048576;
const slots = isTrees ? 64 : Math.floor(bytes / 40);
const nodes = isTrees ? Math.floor(bytes / (64 * 32)) : 1;
const kept = [];
while (kept.length < slots) kept.push(null);
last = performance.now();
for (let step = 0, seed = 1; step < 3 * slots; step++) {
  seed = (seed * 48271) % 2147483647;
  kept[(isTrees || step < slots ? step : seed) % slots] = tree(nodes);
}
console.log(kept[0].item);
console.error(`longest pause: ${Math.round(longest * 1000)} us`);

// Small functions that call each other in one way only, so that most samples fall on a call, a
// return or a builtin, and each stack shows whether a frame is missing or out of place.
let sink = 0; // eslint-disable-line no-unused-vars -- it keeps the work alive
const pattern = /(a|b)+c/;

function leaf(x) {
  return (x * 3 + 1) | 0;
}

function inner(x, unused) { // eslint-disable-line no-unused-vars -- calls pass too few
  return leaf(x) + leaf(x + 1);
}

class Point {
  constructor(x) {
    this.x = inner(x, 1, 2, 3);
  }
}

function* counting(n) {
  for (let i = 0; i < n; i++) yield leaf(i);
}

function größe𝑥(n) {
  return pattern.test("ab".repeat(n & 7) + "c") ? 1 : 0;
}

function outer(n) {
  for (let i = 0; i < 50; i++) sink ^= new Point(i).x;
  for (const value of counting(20)) sink ^= value;
  [1, 2, 3, 4, 5, 6, 7, 8].forEach(x => {
    sink ^= inner(x + n);
  });
  sink ^= größe𝑥(n);
}

function drive(milliseconds) {
  const end = process.cpuUsage().user + milliseconds * 1000;
  while (process.cpuUsage().user < end) {
    for (let i = 0; i < 300; i++) outer(i);
  }
}

drive(Number(process.argv[2]));

// As bench/spin.c, under 40 calls. The first round lets the compilers finish.
function spin(depth) {
  if (depth) return spin(depth - 1);
  const start = performance.now();
  let last = start, taken = 0;
  while (last - start < 500) {
    const now = performance.now();
    if (now - last > 0.003) taken += now - last;
    last = now;
  }
  return (last - start) / (last - start - taken);
}

spin(40);
console.log(spin(40));

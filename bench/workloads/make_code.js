// Makes, runs and drops functions, each with a new name, for some seconds.
let sink = 0;
for (let serial = 0, end = Date.now() + 1000 * Number(process.argv[2]); Date.now() < end; serial++) {
  const made = new Function(`return function made_${serial}(x) {
    for (let i = 0; i < 20000; i++) x = (x * 31 + i) | 0;
    return x;
  }`)();
  for (let i = 0; i < 50; i++) sink = made(sink);
}

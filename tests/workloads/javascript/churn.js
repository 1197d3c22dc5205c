// Makes, runs and drops functions for some milliseconds, so that their addresses are used again.
// Only call_N() ever calls made_N(). It needs --expose-gc.
let sink = 0;
let serial = 0;

function make(number) {
  return new Function(`return function made_${number}(x) { // ${serial++}
    for (let i = 0; i < 20000; i++) x = (x * 31 + i) | 0;
    return x;
  }`)();
}

function call_0(made) { for (let i = 0; i < 100; i++) sink = made(sink); }
function call_1(made) { for (let i = 0; i < 100; i++) sink = made(sink); }
function call_2(made) { for (let i = 0; i < 100; i++) sink = made(sink); }

for (const end = Date.now() + Number(process.argv[2]); Date.now() < end;) {
  [call_0, call_1, call_2].forEach((call, number) => {
    call(make(number));
    globalThis.gc();
  });
}

// Each `fresh` is a new closure that runs once, so it gets no feedback vector, and the collector
// moves and overwrites it while it runs.
new Function(`
  function litter() {
    let kept;
    for (let i = 0; i < 5e3; i++) kept = new Array(500);
    return kept;
  }
  ${"(function fresh() { return litter(); })();\n".repeat(200)}
`)();

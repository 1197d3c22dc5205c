// read_trace.mjs CHROMIUM FILE: has the trace engine behind the Performance panel of DevTools read
// a Trace Event file, and prints what it made of it: the milliseconds in each thread's slices, and
// the threads at both ends of each arrow.
import { readFileSync } from "node:fs";
import { chromium } from "playwright-core";

async function parse({ engine, text }) {
  const { TraceModel } = await import(engine);
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(JSON.parse(text).traceEvents);
  const parsed = model.parsedTrace();
  const { Renderer, Flows } = parsed.data ?? parsed;
  const slices = {};
  const names = new Map();
  for (const { threads } of Renderer.processes.values()) {
    for (const [tid, { name, entries }] of threads) {
      const times = (slices[name] ??= {});
      names.set(tid, name);
      for (const slice of entries) times[slice.name] = (times[slice.name] ?? 0) + slice.dur / 1000;
    }
  }
  return { slices, arrows: Flows.flows.map((ends) => ends.map(({ tid }) => names.get(tid))) };
}

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-background-networking", "--disable-component-update"],
});
const page = await (await browser.newContext({ offline: true })).newPage();
const engine = "devtools://devtools/bundled/models/trace/trace.js";
await page.goto(engine);
const text = readFileSync(process.argv[3], "utf8");
console.log(JSON.stringify(await page.evaluate(parse, { engine, text })));
await browser.close();

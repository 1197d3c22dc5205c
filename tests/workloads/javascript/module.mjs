// An ES module that does its work in a worker thread and after an await.
import { Worker, isMainThread } from "node:worker_threads";

function spin() {
  let x = 1;
  for (let i = 0; i < 2e6; i++) x = (x * 31 + i) | 0;
  return x;
}

async function afterAwait() {
  await null;
  return spin();
}

function inWorker() {
  return spin();
}

if (isMainThread) new Worker(new URL(import.meta.url));
for (let i = 0; i < 5; i++) await (isMainThread ? afterAwait() : inWorker());

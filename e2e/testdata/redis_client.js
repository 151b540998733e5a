// Prints what ioredis gets from Frond. Arguments: a URL, and the authority's file.
const fs = require("node:fs");
const Redis = require("ioredis");

async function main(url, authority) {
  const client = new Redis(url, authority ? { tls: { ca: fs.readFileSync(authority) } } : {});
  const print = (...lines) => console.log(lines.join("\n"));
  print(await client.incr("node"), await client.incrby("node", 10));
  print(...(await client.pipeline().incr("node").incr("node").exec()).map(([, id]) => id));
  print(...(await client.call("FROND.NEXT", "node", 2)));
  print(await client.incr("none").catch((refusal) => refusal.message));
  await client.quit();
}

main(...process.argv.slice(2));

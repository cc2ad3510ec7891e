// Reads a logged response only after a garbage collection, for the tests in internal/live. It prints the body.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout } from "node:timers/promises";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { eventLog } from "../mcp-event-log.js";

setFlagsFromString("--expose-gc");
const collectGarbage = runInNewContext("gc") as () => void;

const server = createServer((_request, response) => {
  response.writeHead(200, { "content-type": "application/json" });
  response.end(`{"jsonrpc":"2.0","id":1,"result":{}}`);
}).listen(0, "127.0.0.1");
await once(server, "listening");
const { port } = server.address() as AddressInfo;

const log = eventLog({ write: () => undefined });
const response = await log.fetch(`http://127.0.0.1:${port}/mcp`, { method: "POST", body: `{"jsonrpc":"2.0","id":1,"method":"ping"}` });
for (let round = 0; round < 3; round++) {
  await setTimeout(10);
  collectGarbage();
}
console.log(await response.text());
server.close();
server.closeAllConnections();

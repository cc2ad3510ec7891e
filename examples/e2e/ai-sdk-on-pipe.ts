// Logs the AI SDK's client on stdio, for the tests in internal/live. It takes the server's script, and prints the log.
import { createMCPClient } from "@ai-sdk/mcp";
import { Experimental_StdioMCPTransport } from "@ai-sdk/mcp/mcp-stdio";
import { eventLog, type Transport } from "../mcp-event-log.js";

const transport = new Experimental_StdioMCPTransport({ command: process.execPath, args: process.argv.slice(2) });
eventLog({ write: (event) => console.log(JSON.stringify(event)) }).attach(transport as Transport);
const client = await createMCPClient({ transport });
await client.tools();
await client.close();

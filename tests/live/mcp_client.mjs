// The official SDK's client. It starts the command in its arguments and makes the calls on standard input.
import { readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { pathToFileURL } from "node:url"

const require = createRequire(new URL("../../.tools/", import.meta.url))
const { Client } = require("@modelcontextprotocol/sdk/client/index.js")
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js")
const { ListRootsRequestSchema } = require("@modelcontextprotocol/sdk/types.js")

const [command, ...args] = process.argv.slice(2)
const client = new Client({ name: "test", version: "1" }, { capabilities: { roots: {} } })
const askedForRoots = new Promise((resolve) =>
  client.setRequestHandler(ListRootsRequestSchema, () => {
    resolve()
    return { roots: [{ uri: pathToFileURL(process.cwd()).href }] }
  }),
)
await client.connect(new StdioClientTransport({ command, args }))
await askedForRoots
const { tools } = await client.listTools()
const results = []
for (const call of JSON.parse(readFileSync(0, "utf8"))) results.push(await client.callTool(call))
await client.close()
console.log(JSON.stringify({ tools, results }))

// hdr's opencode plugin: forwards each event to `hdr hook` and applies the reply.
// opencode drops a plugin that exports anything but functions.
import { execFile, execFileSync } from "node:child_process"
import { homedir } from "node:os"
import type { Plugin } from "@opencode-ai/plugin"

const HDR = "hdr"
const TIMEOUT_MS = 30_000
const NOT_INSTALLED =
  "This project is guarded by hdr, which is not installed here. To install it, run pipx install . in a clone of hdr, then hdr init in this project."
const ARGUMENTS = ["hook", "--harness", "opencode"]

type Reply = { decision?: string; reason?: string; command?: string; output?: string; context?: string; notice?: string }
type Turn = { agent: string; model: { providerID: string; modelID: string } }

function spawnOptions() {
  // `hdr init` leaves a link there, for a machine on which hdr is not on PATH.
  const linked = `${process.env.XDG_STATE_HOME || `${homedir()}/.local/state`}/hdr/bin`
  const env = { ...process.env, PATH: `${process.env.PATH}:${linked}` }
  return { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL", maxBuffer: 2 ** 28, encoding: "utf8" } as const
}

function failure(error: unknown): string {
  if ((error as { code?: string }).code === "ENOENT") return NOT_INSTALLED
  const cause = (error as { killed?: boolean }).killed ? "it ran out of time" : String(error).split("\n")[0]
  return `hdr gave no answer (${cause}). Ask the user to run \`hdr doctor\`.`
}

// A user's and a project's copy get the same objects, and only the first may act on them.
function isFirst(subject: object): boolean {
  const seen = ((globalThis as Record<symbol, WeakSet<object>>)[Symbol.for("hdr.seen")] ??= new WeakSet())
  return !seen.has(subject) && Boolean(seen.add(subject))
}

export const Hdr: Plugin = async ({ client, directory }) => {
  const roots = new Map<string, string>()
  const turns = new Map<string, Turn>() // of the sessions that a person talks to
  const running = new Set<string>() // calls that hdr let through and has not seen end
  const answering = new Set<string>() // sessions whose current step has made no call, so it may be the last
  const unread = new Map<string, string>() // why a session may not stop, until its model is called again
  const lastTexts = new Map<string, string>() // what the model has said in each session's current step
  let mcpServers: string[] = []
  let compactions = 0 // output that the model read before one may be gone

  async function rootOf(id: string): Promise<string> {
    try {
      if (!roots.has(id)) {
        const parent = (await client.session.get({ path: { id } })).data?.parentID
        roots.set(id, parent ? await rootOf(parent) : id)
      }
    } catch {
      // The call is still judged, as a session of its own.
    }
    return roots.get(id) ?? id
  }

  async function toast(message: string) {
    await client.tui.showToast({ body: { title: "hdr", message, variant: "info" } })
  }

  function accept(answer: string): Reply {
    const reply: Reply = JSON.parse(answer)
    if (reply.notice) toast(reply.notice).catch(() => {})
    return reply
  }

  async function hook(name: string, input: { sessionID: string }, output?: object): Promise<Reply> {
    const payload = { hook: name, input, output, directory, mcpServers, compactions, rootSessionID: await rootOf(input.sessionID) }
    const answer = await new Promise<string>((resolve, reject) => {
      const child = execFile(HDR, ARGUMENTS, spawnOptions(), (error, out) => (error ? reject(error) : resolve(out)))
      child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
    })
    return accept(answer)
  }

  const tell = (...about: Parameters<typeof hook>) => hook(...about).catch((error): Reply => ({ context: failure(error) }))

  function sendBack(id: string, text: string, noReply: boolean) {
    unread.set(id, text)
    const body = { ...turns.get(id), noReply, parts: [{ type: "text" as const, text }] }
    return client.session.prompt({ path: { id }, body }).catch(() => {})
  }

  // opencode has no stop hook and does not wait for events. Blocking here lets the reason
  // enter the session before its loop ends, which is what keeps a headless run going.
  function stop(sessionID: string): string | undefined {
    const input = JSON.stringify({ hook: "session.idle", input: { sessionID }, directory, last_message: lastTexts.get(sessionID) })
    try {
      const reply = accept(execFileSync(HDR, ARGUMENTS, { ...spawnOptions(), input, stdio: "pipe" }))
      return reply.decision ? reply.reason : undefined
    } catch {
      return undefined // blocking would loop for as long as hdr is broken
    }
  }

  return {
    async config(config) {
      mcpServers = Object.keys(config.mcp ?? {})
    },

    async "chat.message"(input, output) {
      const { sessionID } = input
      if (!isFirst(output.message) || unread.has(sessionID) || (await rootOf(sessionID)) !== sessionID) return
      const started = turns.has(sessionID) ? {} : await tell("session.created", { sessionID })
      turns.set(sessionID, { agent: output.message.agent, model: output.message.model })
      const parts = output.parts.filter((part) => part.type === "text" && !part.synthetic) // what the person typed
      const text = [started.context, (await tell("chat.message", { sessionID }, { parts })).context].filter(Boolean).join("\n")
      const id = `${output.parts.at(-1)?.id ?? `prt_${output.message.id}`}hdr`
      if (text) output.parts.push({ id, sessionID, messageID: output.message.id, type: "text", text, synthetic: true })
    },

    async "chat.params"({ sessionID, agent }) {
      if (!turns.has(sessionID) || agent === "title" || agent === "compaction") return
      unread.delete(sessionID)
      lastTexts.delete(sessionID)
      answering.add(sessionID)
    },

    async "experimental.session.compacting"() {
      compactions += 1
    },

    async "experimental.text.complete"({ sessionID }, { text }) {
      if (answering.has(sessionID)) lastTexts.set(sessionID, text)
    },

    async "tool.execute.before"(input, output) {
      answering.delete(input.sessionID)
      if (!isFirst(output)) return
      const reply = await hook("tool.execute.before", input, output).catch((error) => {
        throw new Error(failure(error))
      })
      if (reply.decision) throw new Error(reply.reason)
      if (reply.command !== undefined) output.args.command = reply.command
      running.add(input.callID)
    },

    async "tool.execute.after"(input, output) {
      running.delete(input.callID)
      if (!isFirst(output)) return
      const mcp = output as { content?: { type: string; text?: string }[] }
      const { exit, outputPath } = output.metadata ?? {}
      const result = { ...output, metadata: { exit, outputPath }, attachments: undefined }
      const reply = await tell("tool.execute.after", input, result)
      if (mcp.content) {
        const others = mcp.content.filter((part) => part.type !== "text")
        if (reply.output !== undefined) mcp.content = [{ type: "text", text: reply.output }, ...others]
        if (reply.context) mcp.content.push({ type: "text", text: reply.context })
        return
      }
      if (reply.output !== undefined) {
        output.output = reply.output
        if (input.tool === "bash") output.metadata.output = reply.output // the stored copy
      }
      if (reply.context) output.output += `\n\n${reply.context}`
    },

    async event({ event }) {
      if (event.type === "message.part.updated") {
        const { part } = event.properties
        if (part.type === "tool" && part.state.status === "error" && running.delete(part.callID)) {
          const input = { sessionID: part.sessionID, callID: part.callID, tool: part.tool, args: part.state.input }
          await tell("tool.error", input, { error: part.state.error })
        } else if (part.type === "step-finish" && answering.delete(part.sessionID) && part.reason !== "tool-calls") {
          const reason = stop(part.sessionID)
          if (reason) await sendBack(part.sessionID, reason, true)
        }
      } else if (event.type === "session.error" && event.properties.sessionID) {
        // After an interrupt or a provider's error, nothing may send the agent back to work.
        unread.delete(event.properties.sessionID)
        answering.delete(event.properties.sessionID)
      } else if (event.type === "session.idle" && turns.has(event.properties.sessionID)) {
        // The loop ended before the reason was in, so it takes a turn of its own.
        // `dispose` must not wait for that turn: a headless run would never exit.
        const { sessionID } = event.properties
        const reason = unread.get(sessionID)
        if (reason) await sendBack(sessionID, reason, false)
      }
    },

    async dispose() {
      await Promise.all([...turns.keys()].map((sessionID) => tell("dispose", { sessionID })))
    },
  }
}

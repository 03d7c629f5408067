// hdr's pi extension: forwards each event to `hdr hook` and applies the reply.
import { execFile } from "node:child_process"
import { homedir } from "node:os"
import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent"

const HDR = "hdr"
const TIMEOUT_MS = 30_000
const NOT_INSTALLED =
  "This project is guarded by hdr, which is not installed here. To install it, run pipx install . in a clone of hdr, then hdr init in this project."

type Reply = { decision?: string; reason?: string; command?: string; output?: string; context?: string; notice?: string }

async function hook(name: string, event: object, ctx: ExtensionContext): Promise<Reply> {
  const session = { sessionId: ctx.sessionManager.getSessionId(), sessionFile: ctx.sessionManager.getSessionFile() }
  const payload = { hook: name, event, ctx: { cwd: ctx.cwd, hasUI: ctx.hasUI, ...session } }
  // `hdr init` leaves a link there, for a machine on which hdr is not on PATH.
  const linked = `${process.env.XDG_STATE_HOME || `${homedir()}/.local/state`}/hdr/bin`
  const env = { ...process.env, PATH: `${process.env.PATH}:${linked}` }
  const options = { env, timeout: TIMEOUT_MS, killSignal: "SIGKILL", maxBuffer: 2 ** 28 } as const
  const answer = await new Promise<string>((resolve, reject) => {
    const child = execFile(HDR, ["hook", "--harness", "pi"], options, (error, out) => (error ? reject(error) : resolve(out)))
    child.stdin?.on("error", () => {}).end(JSON.stringify(payload))
  })
  const reply: Reply = JSON.parse(answer)
  if (reply.notice && ctx.hasUI) ctx.ui.notify(reply.notice, "info")
  return reply
}

function failure(error: unknown): string {
  if ((error as { code?: string }).code === "ENOENT") return NOT_INSTALLED
  const cause = (error as { killed?: boolean }).killed ? "it ran out of time" : String(error).split("\n")[0]
  return `hdr gave no answer (${cause}). Ask the user to run \`hdr doctor\`.`
}

const tell = (...about: Parameters<typeof hook>) => hook(...about).catch((error): Reply => ({ context: failure(error) }))

// A user's and a project's copy get the same objects, and only the first may act on them.
function isFirst(subject: object): boolean {
  const seen = ((globalThis as Record<symbol, WeakSet<object>>)[Symbol.for("hdr.seen")] ??= new WeakSet())
  return !seen.has(subject) && Boolean(seen.add(subject))
}

export default function (pi: ExtensionAPI) {
  const open = new Set<string>() // calls whose end hdr has not heard of
  let briefing: string | undefined

  pi.on("session_start", async (event, ctx) => {
    briefing = (await tell(event.type, event, ctx)).context
  })

  pi.on("before_agent_start", async (event, ctx) => {
    const prompt = "prompt" in event ? event.prompt : ""
    const content = [briefing, (await tell(event.type, { prompt }, ctx)).context].filter(Boolean).join("\n")
    briefing = undefined
    return content ? { message: { customType: "hdr", content, display: false } } : undefined
  })

  pi.on("tool_call", async (event, ctx) => {
    if (!isFirst(event)) return
    const reply = await hook(event.type, event, ctx).catch((error): Reply => ({ decision: "deny", reason: failure(error) }))
    if (reply.decision !== "deny") open.add(event.toolCallId)
    const approved = reply.decision === "ask" && (await ctx.ui.confirm("hdr: let this call run?", reply.reason ?? ""))
    if (reply.decision && !approved) return { block: true, reason: reply.reason }
    if (reply.command !== undefined) Object.assign(event.input, { command: reply.command })
  })

  pi.on("tool_result", async (event, ctx) => {
    open.delete(event.toolCallId)
    if (!isFirst(event)) return
    const texts = event.content.filter((part) => part.type === "text")
    const structuredContent = { exit_code: (event.structuredContent as { exit_code?: number } | undefined)?.exit_code }
    const details = { fullOutputPath: (event.details as { fullOutputPath?: string } | undefined)?.fullOutputPath }
    const reply = await tell(event.type, { ...event, content: texts, details, structuredContent }, ctx)
    if (reply.output === undefined && !reply.context) return
    const images = event.content.filter((part) => part.type !== "text")
    const text = [reply.output ?? texts.map((part) => part.text).join("\n"), reply.context].filter(Boolean).join("\n\n")
    return { content: [{ type: "text", text }, ...images] }
  })

  // A call that a person or another extension refused has no result.
  pi.on("tool_execution_end", async (event, ctx) => {
    if (open.delete(event.toolCallId)) await tell(event.type, { toolCallId: event.toolCallId }, ctx)
  })

  pi.on("agent_before_settle", async (event, ctx) => {
    if (event.continue) return // another extension keeps the agent working
    const last = event.context?.contextMessages.at(-1)
    const content = last?.role === "assistant" ? last.content.filter((part) => part.type === "text") : []
    const reply = await tell(event.type, { content }, ctx)
    if (!reply.decision) return
    const note = { type: "custom_message", customType: "hdr", content: reply.reason ?? "", display: true } as const
    return { entries: [...event.entries, note], continue: true }
  })

  pi.on("session_shutdown", async (event, ctx) => {
    await tell(event.type, event, ctx)
  })
}

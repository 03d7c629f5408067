"""`hdr mcp`: a proxy between an MCP client and a server on stdio, which has the hook judge each tool call."""

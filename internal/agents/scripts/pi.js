import { spawnSync } from "node:child_process";

function hook(action, call) {
  const answer = spawnSync("/bin/sh", ["/etc/denyfs-run/hook.sh", action, "pi"], { input: JSON.stringify(call) }).stdout;
  return answer?.length ? JSON.parse(answer).additionalContext : "";
}

export default function (pi) {
  pi.on("before_agent_start", ({ systemPrompt }) => {
    hook("forget", {});
    return { systemPrompt: `${systemPrompt}\n\n${hook("introduce", {})}` };
  });
  pi.on("tool_result", ({ input, content }) => {
    const text = hook("explain", [input, content]);
    return text ? { content: [...content, { type: "text", text }] } : undefined;
  });
}

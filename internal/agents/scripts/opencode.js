import { spawnSync } from "node:child_process";

function hook(action, call) {
  const answer = spawnSync("/bin/sh", ["/etc/denyfs-run/hook.sh", action, "opencode"], { input: JSON.stringify(call) }).stdout;
  return answer?.length ? JSON.parse(answer).additionalContext : "";
}

export const denyfs = async () => {
  const added = new Map();
  return {
    "chat.message": async () => void hook("forget", {}),
    // No hook follows a tool that failed, so each result gets its reasons on its way to the model.
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const { type, callID, state } of messages.flatMap((message) => message.parts)) {
        const field = type === "tool" && { completed: "output", error: "error" }[state.status];
        if (!field) continue;
        if (!added.has(callID)) {
          const isLatest = messages.at(-1).parts.some((part) => part.callID === callID);
          added.set(callID, isLatest ? hook("explain", [state.input, state[field]]) : "");
        }
        const reasons = added.get(callID);
        if (reasons && !state[field].endsWith(reasons)) state[field] += `\n\n${reasons}`;
      }
    },
  };
};

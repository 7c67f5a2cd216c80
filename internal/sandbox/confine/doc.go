// Package confine runs a command in a root of its own, without root. It knows no rule: a [Spec] lists the mounts.
//
// Three processes take part:
//
//   - The daemon stays in the host's namespaces and serves one FUSE connection
//     whose source is "/".
//   - Init, the same program started again, is process 1 of new user, mount, PID
//     and IPC namespaces. It mounts the connection, binds the filtered mounts
//     from it into an empty root, and lets go of everything else.
//   - The command is init's child, with no capability and no way to gain one.
//
// The kernel kills the command when init ends, and init when the daemon does.
package confine

// Package sandbox confines a command to the filtered view, without root.
//
// A [Plan] says which places the command sees. It answers the judge's questions
// of scope, and lists the mounts of a new root. A [Sandbox] builds that root and
// runs the command in it. Three processes take part:
//
//   - The daemon stays in the host's namespaces and serves one FUSE connection
//     whose source is "/".
//   - Init, the same program started again, is process 1 of new user, mount, PID
//     and IPC namespaces. It mounts the connection, binds the places of the plan
//     from it into an empty root, and lets go of everything else.
//   - The command is init's child, with no capability and no way to gain one.
//
// The kernel kills the command when init ends, and init when the daemon does.
package sandbox

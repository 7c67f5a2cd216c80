package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// abi is one way into the kernel, with its number for ioctl(2).
type abi struct{ arch, ioctl uint32 }

const x32Bit = 0x40000000

// machineABIs has every ABI that a kernel which runs this program may offer. All are little-endian.
var machineABIs = map[string][]abi{
	"amd64":   {{unix.AUDIT_ARCH_X86_64, 16}, {unix.AUDIT_ARCH_X86_64, x32Bit | 514}, {unix.AUDIT_ARCH_I386, 54}},
	"arm64":   {{unix.AUDIT_ARCH_AARCH64, 29}, {unix.AUDIT_ARCH_ARM, 54}},
	"arm":     {{unix.AUDIT_ARCH_AARCH64, 29}, {unix.AUDIT_ARCH_ARM, 54}},
	"riscv64": {{unix.AUDIT_ARCH_RISCV64, 29}, {unix.AUDIT_ARCH_RISCV32, 29}},
	"loong64": {{unix.AUDIT_ARCH_LOONGARCH64, 29}},
	"ppc64le": {{unix.AUDIT_ARCH_PPC64LE, 54}},
}

// Offsets in struct seccomp_data. The kernel ignores the high half of an ioctl's request, so the filter must too.
const (
	offsetNumber     = 0
	offsetArch       = 4
	offsetRequestLow = 24
)

// forbidTyping refuses the ioctls that put input into a terminal, which the caller's shell would run.
func forbidTyping() error {
	abis, known := machineABIs[runtime.GOARCH]
	if !known {
		return fmt.Errorf("denyfs has no filter for %s", runtime.GOARCH)
	}
	filter := typingFilter(abis)
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, kernels before 5.16 slow a filtered process down with mitigations.
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}

// typingFilter looks at the arguments of ioctl alone, so the kernel can cache its answer for every other call.
func typingFilter(abis []abi) []unix.SockFilter {
	var filter []unix.SockFilter
	for _, a := range abis {
		filter = append(filter,
			load(offsetArch), skipIfEqual(a.arch, 0, 7),
			load(offsetNumber), skipIfEqual(a.ioctl, 0, 5),
			load(offsetRequestLow), skipIfEqual(unix.TIOCSTI, 2, 0), skipIfEqual(unix.TIOCLINUX, 1, 0),
			answer(unix.SECCOMP_RET_ALLOW),
			answer(unix.SECCOMP_RET_ERRNO|uint32(unix.EPERM)),
		)
	}
	filter = append(filter, load(offsetArch))
	for _, a := range abis {
		filter = append(filter, skipIfEqual(a.arch, 0, 1), answer(unix.SECCOMP_RET_ALLOW))
	}
	return append(filter, answer(unix.SECCOMP_RET_KILL_PROCESS))
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

func skipIfEqual(value uint32, then, otherwise uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: value, Jt: then, Jf: otherwise}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

package confine

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// abi is one way into the kernel, with its numbers for ioctl(2) and add_key(2).
type abi struct{ arch, ioctl, addKey uint32 }

const (
	x32Bit = 0x40000000
	// keyCalls counts add_key, request_key and keyctl, whose numbers follow one another in every ABI.
	keyCalls = 3
)

var armABIs = []abi{{unix.AUDIT_ARCH_AARCH64, 29, 217}, {unix.AUDIT_ARCH_ARM, 54, 309}}

// machineABIs has every ABI that a kernel which runs this program may offer. All are little-endian.
var machineABIs = map[string][]abi{
	"amd64":   {{unix.AUDIT_ARCH_X86_64, 16, 248}, {unix.AUDIT_ARCH_X86_64, x32Bit | 514, x32Bit | 248}, {unix.AUDIT_ARCH_I386, 54, 286}},
	"arm64":   armABIs,
	"arm":     armABIs,
	"riscv64": {{unix.AUDIT_ARCH_RISCV64, 29, 217}, {unix.AUDIT_ARCH_RISCV32, 29, 217}},
	"loong64": {{unix.AUDIT_ARCH_LOONGARCH64, 29, 217}},
	"ppc64le": {{unix.AUDIT_ARCH_PPC64LE, 54, 269}},
}

// Offsets in struct seccomp_data. The kernel ignores the high half of an ioctl's request, so the filter must too.
const (
	offsetNumber     = 0
	offsetArch       = 4
	offsetRequestLow = 24
)

// forbidCalls refuses what no namespace keeps from the host: the ioctls that put input into
// a terminal, which the caller's shell would run, and keyrings, which any process of their user can join.
func forbidCalls() error {
	abis, known := machineABIs[runtime.GOARCH]
	if !known {
		return fmt.Errorf("denyfs has no filter for %s", runtime.GOARCH)
	}
	_, err := installFilter(0, callFilter(abis))
	return err
}

// installFilter binds the calling thread. It returns a listener if flags ask for one.
func installFilter(flags uintptr, filter []unix.SockFilter) (uintptr, error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, kernels before 5.16 slow a filtered process down with mitigations.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	listener, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return listener, nil
}

// callFilter looks at the arguments of ioctl alone, so the kernel can cache its answer for every other call.
func callFilter(abis []abi) []unix.SockFilter {
	var filter []unix.SockFilter
	for _, a := range abis {
		filter = append(filter,
			load(offsetArch), skipIfEqual(a.arch, 0, 9),
			load(offsetNumber), skipIf(unix.BPF_JGE, a.addKey, 0, 1), skipIf(unix.BPF_JGE, a.addKey+keyCalls, 0, 5),
			skipIfEqual(a.ioctl, 0, 5),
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
	return skipIf(unix.BPF_JEQ, value, then, otherwise)
}

func skipIf(test uint16, value uint32, then, otherwise uint8) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: then, Jf: otherwise}
}

func answer(action uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: action}
}

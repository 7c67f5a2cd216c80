package judge

// An askClass says how far the harm of an ask could reach. Nothing parses one, so only
// the code that raises an ask can choose its class. The lower of two is the stronger.
type askClass uint8

const (
	classUnknown askClass = iota
	classMandate
	classHook
	classExternalAuthority
	classSandboxLocal
)

// String is the class's name in the audit file.
func (c askClass) String() string {
	return [...]string{"unknown", "mandate", "hook", "external_authority", "sandbox_local"}[c]
}

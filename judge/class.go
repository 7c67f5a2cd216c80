package judge

// Class says how far the harm of an ask could reach. Its field and its values
// are unexported and nothing parses one, so only the code that raises an ask
// can choose its class. The zero Class is unknown, the strongest.
type Class struct{ weakness uint8 }

var (
	classUnknown           = Class{0}
	classMandate           = Class{1}
	classHook              = Class{2}
	classExternalAuthority = Class{3}
	classSandboxLocal      = Class{4}
)

// String is the class's name in the audit file.
func (c Class) String() string {
	return [...]string{"unknown", "mandate", "hook", "external_authority", "sandbox_local"}[c.weakness]
}

func stronger(a, b Class) Class { return Class{min(a.weakness, b.weakness)} }

package judge

// An askClass says how far the harm of an ask could reach. Nothing parses one, so only
// the code that raises an ask can choose its class. The zero askClass is unknown, the strongest.
type askClass struct{ weakness uint8 }

var (
	classUnknown           = askClass{0}
	classMandate           = askClass{1}
	classHook              = askClass{2}
	classExternalAuthority = askClass{3}
	classSandboxLocal      = askClass{4}
)

// String is the class's name in the audit file.
func (c askClass) String() string {
	return [...]string{"unknown", "mandate", "hook", "external_authority", "sandbox_local"}[c.weakness]
}

func stronger(a, b askClass) askClass { return askClass{min(a.weakness, b.weakness)} }

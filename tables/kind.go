package tables

// Kind says who wrote a row, and for what. It decides which exceptions the row has.
type Kind uint8

// The kinds. The zero value has no exception.
const (
	Own        Kind = iota // the person's, written for denyfs: a flag, a rule file or an ignore file
	AlwaysOn               // it guards denyfs itself
	BuiltIn                // part of a built-in group
	ForTools               // borrowed from an agent's settings, where it binds that agent's file tools
	ForSandbox             // borrowed from an agent's sandbox, where it binds the programs that the agent starts
	Policy                 // borrowed from an organisation's policy for an agent
)

// Borrowed reports whether a row of this kind was found in an agent's own settings.
func (k Kind) Borrowed() bool { return k == ForTools || k == ForSandbox || k == Policy }

// Kind returns who wrote the row.
func (r *Row) Kind() Kind { return r.kind }

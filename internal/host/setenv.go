package host

import (
	"slices"
	"strings"
)

// With returns a copy in which a variable has a value.
func (e Env) With(name, value string) Env {
	others := slices.DeleteFunc(slices.Clone(e), func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return append(others, name+"="+value)
}

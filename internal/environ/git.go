package environ

import (
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/host"
	"github.com/denyfs/denyfs/internal/secretname"
)

// git takes settings from numbered pairs of variables, and does not start if half of a pair is missing.
const (
	gitKey   = "GIT_CONFIG_KEY_"
	gitValue = "GIT_CONFIG_VALUE_"
	// gitCommandLine passes on what git -c was given.
	gitCommandLine = "GIT_CONFIG_PARAMETERS"
	extraHeader    = "extraheader"
)

func isGitCredential(name, value string) bool {
	return name == gitCommandLine && strings.Contains(strings.ToLower(value), extraHeader) ||
		strings.HasPrefix(name, "GIT_CONFIG_") && secretname.WithoutLogins(value, secretname.IsWebLogin) != value
}

// mendGitSettings puts a setting that means nothing in the place of each that has a credential in either half.
func (f Filter) mendGitSettings(passed, leftOut []string) (_, _ []string) {
	for _, variable := range passed {
		name, key, _ := strings.Cut(variable, "=")
		number, isKey := strings.CutPrefix(name, gitKey)
		isHeader := isKey && strings.HasSuffix(strings.ToLower(key), "."+extraHeader)
		if value := gitValue + number; isHeader && host.Env(passed).Get(value) != "" && !f.keeps(value) {
			leftOut = append(leftOut, value)
		}
	}
	for _, name := range leftOut {
		for _, half := range []string{gitKey, gitValue} {
			if number, isHalf := strings.CutPrefix(name, half); isHalf {
				passed = slices.Concat(Without(passed, []string{gitKey + number, gitValue + number}),
					[]string{gitKey + number + "=denyfs.leftOut", gitValue + number + "=true"})
			}
		}
	}
	return passed, leftOut
}

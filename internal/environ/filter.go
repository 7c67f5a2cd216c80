// Package environ decides which of the person's variables a confined command gets.
package environ

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/denyfs/denyfs/internal/secretname"
)

// essential are never left out unasked, whatever an env file sets them to.
var essential = strings.Fields(strings.Join([]string{
	"PATH HOME USER LOGNAME SHELL PWD OLDPWD TERM TMPDIR XDG_*_HOME XDG_*_DIR XDG_*_DIRS", // where things are
	`LANG LANGUAGE TZ LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES LC_MONETARY
		LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME`, // the locale
	`HTTP_PROXY HTTPS_PROXY ALL_PROXY FTP_PROXY NO_PROXY http_proxy https_proxy all_proxy ftp_proxy no_proxy
		npm_config_proxy npm_config_https_proxy`, // there may be no other way out
	"SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS *_CA_BUNDLE", // and such a proxy often has its own certificate
}, " "))

// records are where direnv, mise and shadowenv keep an encoded copy of what they set, and of what that replaced.
var records = strings.Fields("DIRENV_DIFF DIRENV_BACKUP __MISE_DIFF __MISE_SESSION __RTX_DIFF __shadowenv_data")

// switches are values that hold no secret under any name, as in DISABLE_AUTH=1.
var switches = []string{"", "0", "1", "true", "false"}

// A Filter says which variables are secret. The zero Filter goes by names and values alone.
type Filter struct {
	// Keep has globs for the names that pass anyway, and Unset for those that never do.
	Keep, Unset []string
	// Withheld has the names to which a hidden env file gives a value that a mask would not keep.
	Withheld []string
}

// CheckGlobs returns an error that names the flag if a glob is malformed.
func CheckGlobs(flag string, globs []string) error {
	for _, glob := range globs {
		if _, err := path.Match(glob, ""); err != nil {
			return fmt.Errorf("%s %q: %w; give a name, or a glob such as 'AWS_*'", flag, glob, err)
		}
	}
	return nil
}

// Without returns env less the variables whose names match a glob.
func Without(env, globs []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return matchesAny(globs, name)
	})
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matches, _ := path.Match(glob, name)
		return matches
	})
}

func (f Filter) keeps(name string) bool {
	return (matchesAny(f.Keep, name) || matchesAny(essential, name)) && !matchesAny(f.Unset, name)
}

// LeavesOut reports whether a variable is kept from the command.
func (f Filter) LeavesOut(name, value string) bool {
	secret := secretname.Variable(name) || secretname.HasPassword(value) || slices.Contains(f.Withheld, name) || isGitCredential(name, value)
	return secret && !slices.Contains(switches, value) && !f.keeps(name)
}

// Apply returns the environment to give the command, and the sorted names that were left out as secret.
func (f Filter) Apply(env []string) (passed, leftOut []string) {
	secrets := f.secretsIn(env)
	var dropped []string
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		holdsSecret := slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(value, secret) })
		switch {
		case matchesAny(f.Unset, name): // The person asked for this, and need not be told.
		case slices.Contains(records, name) && !f.keeps(name):
			dropped = append(dropped, name)
		case f.LeavesOut(name, value), holdsSecret && !f.keeps(name):
			leftOut = append(leftOut, name)
		default:
			passed = append(passed, variable)
		}
	}
	passed, leftOut = f.mendGitSettings(passed, leftOut)
	// A record is dropped unread, and is no news by itself.
	if len(leftOut) > 0 {
		leftOut = append(leftOut, dropped...)
	}
	slices.Sort(leftOut)
	return passed, leftOut
}

// secretsIn returns the values that give away a copy under another name, as in HEADER="Bearer $API_TOKEN".
func (f Filter) secretsIn(env []string) (secrets []string) {
	const shortest = 16 // A shorter one may be there by chance.
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		if len(value) >= shortest && value[0] != '/' && secretname.Variable(name) && !f.keeps(name) {
			secrets = append(secrets, value)
		}
	}
	return secrets
}

// Sentence tells the person what was left out.
func Sentence(leftOut []string) string {
	return "Left out of the environment: " + strings.Join(leftOut, " ") + ". To keep one, add `--keep-env NAME`."
}
